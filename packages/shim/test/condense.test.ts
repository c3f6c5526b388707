import { describe, expect, test } from 'vitest'
import { condense } from '../src/request/condense/index.ts'

const times = (count, line) => Array.from({ length: count }, (_, index) => line(index))
/** A different word for each number, so that lines do not fold. */
const word = (number) => [...String(number)].map((digit) => 'ghijklmnop'[digit]).join('')
const filler = (count, from = 0) => times(count, (index) => `plain words about ${word(from + index)}`)
const buried = (...lines) => [...filler(200), ...lines, ...filler(200, 200)].join('\n')

test.each([0, -1, NaN])('a budget of %s is refused', (maxChars) => {
  expect(() => condense('text', maxChars)).toThrow(/maxChars must be at least 1/)
})

test('text that fits is untouched, escape codes included', () => {
  expect(condense('\x1b[31mred\x1b[0m  \r\n', 16)).toBe('\x1b[31mred\x1b[0m  \r\n')
})

test('when formatting is the excess, every word stays', () => {
  const text = '\x1b[1m\x1b]8;;file:///a\x07name\x1b]8;;\x07\x1b[0m' + ' '.repeat(90) + 'size\r\n\r\n' + '='.repeat(90)
  expect(condense(text, 100)).toBe('name size\n===')
})

describe('a line in the middle of a long output is kept', () => {
  test.each([
    "src/a.ts(3,1): error TS2304: Name 'x' is unknown.",
    'error[E0308]: mismatched types',
    'error Command exited',
    '3:1  warning  Unused variable',
    'TypeError: x is undefined',
    '"error": "quota",',
    'java.lang.IllegalStateException: closed',
    'Exception in thread "main"',
    'Traceback (most recent call last):',
    'fatal: bad revision',
    'panic: nil map',
    "thread 'main' panicked",
    'npm ERR! code 1',
    'ERR_PNPM_OUTDATED_LOCKFILE',
    '[ERROR] build',
    '--- FAIL: TestParse',
    '[FATAL] disk',
    '[WARN] disk',
    '[CRITICAL] disk',
    'upload failed',
    'ls: cannot access x',
    'Could not resolve x',
    'Unable to lock',
    'x: No such file or directory',
    'sh: x: not found',
    'undefined reference to x',
    'Permission denied',
    'Connection refused',
    'request timed out',
    'Killed',
    'Segmentation fault',
    'CONFLICT (content): a.ts',
    '"GET / HTTP/1.1" 502 0',
    'E  assert 1 == 2',
    'x Unused import',
    '! [rejected] main',
    'not ok 3 - parses',
    '× parses dates',
    '连接失败',
    '2 passed',
    '2 tests failing',
    '4 files changed',
    'Found 3 errors',
    '3 warnings',
    '5 problems',
    '120 total',
    'Total size 4',
    'Tests run: 4',
    'make: exit status 2',
    'diff --git a/x b/x',
    'Only in a: x',
    '## Usage',
    '==> a.txt <==',
    '___ test_parse ___',
    '--- stdout ---',
    'at parse (src/a.ts:3:9)',
    'File "a.py", line 3, in parse',
  ])('%s', (line) => {
    expect(condense(buried(line), 500)).toContain(line.replace(/ +/g, ' '))
  })
})

test.each([
  'plain words',
  'see src/error.ts and failed.txt',
  '"error": null,',
  '} catch (error: unknown) {',
  "+  throw new Error('cannot parse')",
  'at run (node_modules/a/b.js:3:9)',
])('a line that reports nothing is not singled out: %s', (line) => {
  expect(condense(buried(line), 500).split('\n')).not.toContain(line.replace(/ +/g, ' '))
})

test.each([
  (name) => `✓ reports error: ${name}`,
  (name) => `ok 1 - ${name}`,
  (name) => `PASS ${name}`,
  (name) => `--- PASS: ${name}`,
  (name) => `=== RUN ${name}`,
  (name) => `test ${name} ... ok`,
  (name) => `a.py::${name} PASSED [ 3%]`,
  (name) => `Progress: ${name}`,
  (name) => `[==>   ] ${name}`,
  (name) => `████ ${name}`,
])('passes and progress are dropped even with room to spare: %s', (line) => {
  const text = ['start', ...times(100, (index) => line(word(index))), 'end'].join('\n')
  expect(condense(text, 600)).toBe('start\n[… 100 lines]\nend')
})

test('a failure keeps the lines around it', () => {
  const failure = ['the line before', 'AssertionError: differs', '- Expected 4', '+ Received 5']
  expect(condense(buried(...failure), 600)).toContain(failure.join('\n'))
})

test('a flood of one error is counted, and does not hide another', () => {
  const flood = (from) => times(300, (index) => `10:00:${index} ERROR timeout req=${(from + index).toString(16)}7f`)
  const result = condense([...flood(0), '10:05:00 ERROR disk full', ...flood(300)].join('\n'), 400)
  expect(result).toContain('ERROR timeout req=07f [600 like this]')
  expect(result).toContain('ERROR disk full')
})

test('identical lines fold into one', () => {
  expect(condense(`${'retrying\n'.repeat(500)}done`, 2000)).toBe('retrying [500 like this]\n[… 499 lines]\ndone')
})

test('an error that a progress bar drew over is kept', () => {
  const frames = times(200, (index) => `downloading ${index}%`).toSpliced(100, 0, 'error: bad checksum')
  expect(condense(frames.join('\r'), 300)).toContain('error: bad checksum')
})

test('an error in the middle of one long line is kept', () => {
  const jobs = times(500, (id) => ({ id, status: id === 250 ? 'failed' : 'done' }))
  expect(condense(JSON.stringify(jobs), 1000)).toContain('"status":"failed"')
})

describe('grouping', () => {
  test('paths are listed by folder', () => {
    const paths = ['a', 'b', 'c'].flatMap((name) => [
      `packages/server/src/${name}.ts`,
      `packages/server/test/${name}.ts`,
    ])
    expect(condense(paths.join('\n'), 150)).toBe(
      'packages/server/src/{a.ts, b.ts, c.ts} [3 entries]\npackages/server/test/{a.ts, b.ts, c.ts} [3 entries]',
    )
  })

  test('a path keeps its own label', () => {
    const status = [...times(6, (index) => `\tmodified:   src/${index}.ts`), '\tdeleted:    src/old.ts']
    expect(condense(status.join('\n'), 140)).toBe(
      '\tmodified: src/{0.ts, 1.ts, 2.ts, 3.ts, 4.ts, 5.ts} [6 entries]\n\tdeleted: src/old.ts',
    )
  })

  test('search hits keep their line numbers when their text is cut', () => {
    const hits = times(8, (file) => times(5, (hit) => `src/${word(file)}.ts:${hit + 1}: ${'some text '.repeat(6)}`))
    const result = condense(hits.flat().join('\n'), 1000)
    for (let file = 0; file < 8; file++) expect(result).toContain(`src/${word(file)}.ts:1,2,3,4,5: some text`)
  })

  test('errors with one message fold only when they do not all fit', () => {
    const errors = times(12, (index) => `src/${word(index)}.ts(3,1): error TS2304: Cannot find name '${word(index)}'.`)
    expect(condense(buried(...errors), 2000)).toContain(errors.join('\n'))
    const folded = condense(errors.join('\n'), 400)
    expect(folded).toContain(`${errors[0]} [11 more: src/h.ts(3,1) 'h', `)
    for (let index = 1; index < 12; index++) expect(folded).toContain(`src/${word(index)}.ts(3,1) '${word(index)}'`)
  })

  test('a long listing keeps its names', () => {
    const listing = ['Dec 25 11:12 a b.txt', 'Sep  2  2024 c.txt'].map(
      (end) => `-rw-r--r-- 1 someone staff  1024 ${end}`,
    )
    expect(condense(listing.join('\n'), 90)).toBe('-rw-r--r-- … {a b.txt, c.txt} [2 entries]')
  })
})

test("a file from dsh's read tool keeps its path, outline and length", () => {
  const source = times(12, (index) => [
    `function ${word(index)}() {`,
    ...filler(20, index * 20).map((line) => `    ${line}`),
    '}',
    '',
  ]).flat()
  const numbered = source.map((line, index) => `${index + 1}: ${line}`).join('\n')
  const footer = `(End of file - total ${source.length} lines)\n</content>`
  const result = condense(`<path>a.js</path>\n<type>file</type>\n<content>\n${numbered}\n\n${footer}`, 1000)
  expect(result.startsWith('<path>a.js</path>')).toBe(true)
  expect(result.endsWith(footer)).toBe(true)
  for (let index = 0; index < 12; index++) expect(result).toContain(`${index * 23 + 1}: function ${word(index)}() {`)
})
