/** Keeps `patches/` and the proposal in `upstream-pr/` in step. */
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { runInNewContext } from 'node:vm'
import { describe, expect, it } from 'vitest'
import { RELEASES } from '../src/dsh/hosts.ts'
import { REPO_ROOT } from '../src/paths.ts'

function readPatches(folder) {
  return readdirSync(join(REPO_ROOT, folder))
    .filter((name) => name.endsWith('.patch'))
    .map((name) => {
      const path = `${folder}/${name}`
      const [header, ...diffs] = readFileSync(join(REPO_ROOT, path), 'utf8').split(/^(?=diff --git )/m)
      return { path, header, diffs }
    })
}

/** A header field's value, with its indented continuation lines. */
const field = ({ header }, name) => header.match(new RegExp(`^${name}:(.*(?:\n .*)*)`, 'm'))?.[1].trim() ?? ''

/** The lines that a patch adds to shipped code, leaving out tests and prose. */
const addedCode = ({ diffs }) =>
  diffs
    .filter((diff) => /^diff --git \S+\/(?:lib|src)\//.test(diff))
    .flatMap((diff) => diff.match(/(?<=^\+)(?!\+\+ ).*/gm))
    .join('\n')

const patches = readPatches('patches')
const series = readPatches('upstream-pr')
const isAddOn = ({ path }) => /\+\d{3}\+/.test(path)
const counterpartOf = (patch) => series.find(({ path }) => path === field(patch, 'Counterpart'))

describe.each(patches)('$path', (patch) => {
  it('says why it exists and when to delete it', () => {
    expect(field(patch, 'Why')).not.toBe('')
    expect(field(patch, 'Delete-when')).not.toBe('')
  })

  it('names its counterpart, unless it is an add-on that says why it has none', () => {
    if (isAddOn(patch) && field(patch, 'Counterpart') === '') {
      expect(field(patch, 'Forwarded')).toMatch(/^not-needed\W+\w/)
    } else {
      const [, name] = patch.path.match(/\+dsh-([a-z-]+)\+/)
      expect(series.map(({ path }) => path)).toContain(field(patch, 'Counterpart'))
      expect(counterpartOf(patch).diffs.join('')).toContain(`/${name}/src/`)
    }
  })
})

describe.each(series)('$path', (patch) => {
  it('quotes no upstream line, and each hunk counts its additions', () => {
    const hunks = patch.diffs.flatMap((diff) => diff.split(/^(?=@@ )/m).slice(1))
    expect(hunks).not.toEqual([])
    for (const hunk of hunks) {
      const [range, ...lines] = hunk.trimEnd().split('\n')
      expect(range).toMatch(/^@@ -\d+,0 \+\d+(,\d+)? @@$/)
      expect(lines.filter((line) => !line.startsWith('+'))).toEqual([])
      expect(lines).toHaveLength(Number(range.match(/,(\d+) @@$/)?.[1] ?? 1))
    }
  })
})

/** The value of a top-level constant whose initializer is plain JavaScript and imports nothing. */
function constant(code, name) {
  const [, initializer] = code.match(new RegExp(`^const ${name} = (.*(?:\n[ \t\\]].*)*)`, 'm'))
  return runInNewContext(initializer)
}

const patterns = ['TOOL_MARKUP', 'UNRELATED_FAILURES', 'NONE_LOSES_CACHE', 'HEADING']

describe.each(RELEASES)('the series and the patches for %s agree on', (release) => {
  it.each([
    ['the error codes', (code) => code.match(/(?<=new LlmError\(.*['"])[A-Z_]+(?=['"]\))/g)],
    ['the protocols', (code) => code.match(/(?<=^\s+\[?['"])[a-z]+(?:-[a-z]+)+(?=['"](?:,|$))/gm)],
    ...patterns.map((name) => [name, (code) => [String(constant(code, name))]]),
  ])('%s', (_subject, extract) => {
    const proposed = patches.filter((patch) => patch.path.includes(release) && counterpartOf(patch))
    const read = (files) => extract(files.map(addedCode).join('\n')).sort()
    expect(read(series)).toEqual(read(proposed))
  })
})
