import { describe, expect, test } from 'vitest'
import { condense } from '../src/text/condense/index.ts'

const times = (count, line) => Array.from({ length: count }, (_, index) => line(index))
/** A different word for each number, so that lines do not fold. */
const word = (number) => [...String(number)].map((digit) => 'ghijklmnop'[digit]).join('')
/** Lines of no pattern, each with two new names: a line without one survives among them only if it is singled out. */
const filler = (count, from = 0) => times(count, (index) => `${word(from + index)}Name ${word(from + index)}Value`)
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
  ])('%s', (line) => {
    expect(condense(buried(line), 500)).toContain(line.replace(/ +/g, ' '))
  })
})

test.each([
  'plain words',
  'see error.ts',
  '"error": null,',
  '} catch (error: unknown) {',
  "+  throw new Error('cannot parse')",
  'a.go:3: t.Errorf("sync failed: %v", err)',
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
  expect(condense(text, 600)).toBe('start\n…\nend')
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
  expect(condense(`${'retrying\n'.repeat(500)}done`, 2000)).toBe('retrying\n…\ndone')
})

test('an error that a progress bar drew over is kept', () => {
  const frames = times(200, (index) => `downloading ${index}%`).toSpliced(100, 0, 'error: bad checksum')
  expect(condense(frames.join('\r'), 300)).toContain('error: bad checksum')
})

test('an error in the middle of one long line is kept', () => {
  const jobs = times(500, (id) => ({ id, status: id === 250 ? 'failed' : 'done' }))
  expect(condense(JSON.stringify(jobs), 1000)).toContain('"status":"failed"')
})

describe('what stands out is kept', () => {
  const diffOf = (paths) =>
    paths
      .flatMap((path, index) => [
        `diff --git a/${path} b/${path}`,
        `index ${(0x1a2b3c4 + index * 7919).toString(16)}..5d6e7f8 100644`,
        `--- a/${path}`,
        `+++ b/${path}`,
        '@@ -1,3 +1,3 @@',
        ` import { ${word(index)}Client } from './client.ts'`,
        `-export const ${word(index)}Limit = 10`,
        `+export const ${word(index)}Limit = 20`,
      ])
      .join('\n')

  test.each([
    ['short paths', (index) => `src/${word(index)}/module${index}.ts`, (path) => path],
    ['paths that just fit', (index) => `packages/server/src/${word(index)}/module${index}.ts`, (path) => path],
    [
      'paths that fit only by their ends',
      (index) => `packages/server/src/features/generated/${word(index)}/module${index}.ts`,
      (path) => path.split('/').slice(-2).join('/'),
    ],
  ])('every file of a diff of 46, with %s', (_, pathOf, shown) => {
    const paths = times(46, pathOf)
    const result = condense(diffOf(paths), 2000)
    expect(paths.filter((path) => !result.includes(shown(path)))).toEqual([])
  })

  test.each([
    'Error: connect ECONNREFUSED 127.0.0.1:5432',
    'AssertionError: connection to the database was lost',
    'socket hang up',
  ])('the one different failure among 49: %s', (different) => {
    const failures = times(49, (index) => [
      `FAIL test/${word(index)}Service.test.ts > ${word(index)}Handler > keeps its order`,
      index === 30 ? different : `AssertionError: expected ${index} to be ${index + 1}`,
      `    at test/${word(index)}Service.test.ts:${index + 3}:9`,
      '',
    ])
    const result = condense([...failures.flat(), 'Tests 49 failed'].join('\n'), 2000)
    expect(result).toContain(different)
    expect(result).toMatch(/AssertionError: expected \d+ to be \d+ \[48 like this\]/)
  })

  const usual = () => 'Running'
  test.each([
    ['in columns', (name, status, index) => `${name}   1/1   ${status}   ${index % 7}   ${index}m`, usual, 'Pending'],
    ['of two words', (name, status, index) => `${name}   ${status}   ${index}m`, usual, 'Not Ready'],
    ['in CSV', (name, status, index) => `${index},${name},${status},${(index * 37) % 1000}`, usual, 'paused'],
    ['in Markdown', (name, status) => `| ${name} | ${status} |`, usual, '暂停'],
    ['as a number', (name, status) => `GET /${name} ${status}`, () => '200', '302'],
    ['as a sign', (name, status) => `${name} ${status}`, () => '🟢', '🟡'],
    ['after free text', (name, status, index) => `${name}${' and more'.repeat(index % 4)} ${status}`, usual, 'Gone'],
    ['among two usual ones', (name, status) => `${name} ${status}`, (index) => (index % 3 ? 'up' : 'idle'), 'down'],
    ['in JSON', (name, status) => `{\n  "name": "${name}",\n  "state": "${status}"\n},`, usual, 'Evicted'],
    ['after a row number', (name, status, index) => `${index}\t${name}\t${status}`, usual, 'held'],
  ])('the one row of 250 with another status, %s', (_, row, statusOf, odd) => {
    const rows = times(250, (index) => row(`${word(index)}_worker`, index === 137 ? odd : statusOf(index), index))
    const result = condense(['NAME STATUS', ...rows].join('\n'), 2000)
    expect(result).toContain(odd)
    expect(result).toContain(`${word(137)}_worker`)
  })
})

test('errors with one message are shortened only when they do not all fit', () => {
  const errors = times(12, (index) => `src/${word(index)}.ts(3,1): error TS2304: Cannot find name '${word(index)}'.`)
  expect(condense(buried(...errors), 2000)).toContain(errors.join('\n'))
  const short = condense(errors.join('\n'), 500)
  expect(short).toContain(errors[0])
  for (let index = 1; index < 11; index++) expect(short).toContain(`src/${word(index)}.ts(3,1): … '${word(index)}'.`)
})

describe.each([
  ["dsh's read", (number) => `${number}: `],
  ['cat -n', (number) => `${String(number).padStart(6)}\t`],
  ['a viewer with arrows', (number) => `${String(number).padStart(6)}→`],
])('a file numbered by %s', (_, margin) => {
  const source = times(12, (index) => [
    `function ${word(index)}Step(input) {`,
    ...times(9, (step) => `    input = advance(input, ${index * 9 + step})`),
    '}',
    '',
  ]).flat()
  const numbered = source.map((line, index) => margin(index + 1) + line).join('\n')
  const footer = `(End of file - total ${source.length} lines)\n</content>`
  const result = condense(`<path>a.js</path>\n<type>file</type>\n<content>\n${numbered}\n\n${footer}`, 600)

  test('keeps its path, its length and its declarations as whole lines, without their numbers', () => {
    expect(result.startsWith('<path>a.js</path>')).toBe(true)
    expect(result.endsWith(footer)).toBe(true)
    expect(result.split('\n')).toEqual(expect.arrayContaining(source.filter((line) => line.startsWith('function'))))
  })
})

test('a line that adds a name beats one that repeats names', () => {
  const known = times(300, (index) => `use(knownName, otherName, ${index})`)
  expect(condense(known.toSpliced(150, 0, 'use(freshName, otherName, 150)').join('\n'), 200)).toContain('freshName')
})

test('a number that is no line number stays', () => {
  expect(condense(buried('404: page not found'), 500)).toContain('404: page not found')
})
