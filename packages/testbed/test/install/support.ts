import { createHash } from 'node:crypto'
import { linkSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { expect } from 'vitest'
import { installDir } from '../../src/dsh/installs.ts'
import { installExamples } from '../../src/install/doc-examples.ts'
import type { Machine } from '../../src/install/machine.ts'
import { REPO_ROOT } from '../../src/paths.ts'

export const PACKAGES = ['dsh-compaction-basic', 'dsh-llm', 'dsh-llm-deepseek', 'dsh-llm-pi-ai'].map(
  (name) => `@deepseek-ai/${name}`,
)
export const hashOf = (content: Buffer) => createHash('sha256').update(content).digest('hex')

/** Every entry of the four packages in a `node_modules` folder, less their own dependencies. */
export function snapshot(modules: string, keep = (_path: string) => true): Record<string, string> {
  const entries = PACKAGES.flatMap((name) => {
    const dir = realpathSync(join(modules, name))
    return readdirSync(dir, { recursive: true, withFileTypes: true }).flatMap((entry) => {
      const file = join(entry.parentPath, entry.name)
      const path = join(name, relative(dir, file))
      if (path.includes('node_modules') || !keep(path)) return []
      return [[path, entry.isFile() ? hashOf(readFileSync(file)) : 'folder']]
    })
  })
  return Object.fromEntries(entries)
}

/** What dsh loads, without the CLI's or patch-package's records. */
export const codeIn = (modules: string) => snapshot(modules, (path) => !path.includes('/.'))
export const stockModules = async () => join(await installDir('stock'), 'node_modules')
/** Plain patch-package made these, so they check the CLI independently. */
export const patchedCode = () => codeIn(join(REPO_ROOT, 'node_modules'))

/** Never writes through the file, which may be a hard link into the pnpm store. */
export function rewrite(file: string, change: (text: string) => string) {
  const before = readFileSync(file, 'utf8')
  expect(change(before)).not.toBe(before)
  rmSync(file)
  writeFileSync(file, change(before))
}

/** Hard-links every file, as a store or a sibling project does. Returns a check that no link's content has changed. */
export function shareFiles(machine: Machine, modules: string) {
  const folder = mkdtempSync(join(machine.root, 'links-'))
  const files = Object.entries(snapshot(modules)).filter(([, hash]) => hash !== 'folder')
  files.forEach(([path], index) => linkSync(join(modules, path), join(folder, String(index))))
  return () =>
    expect(files.map(([path], index) => [path, hashOf(readFileSync(join(folder, String(index))))])).toEqual(files)
}

export function addPostinstallScript(project: string, command = 'dsh-tool-choice') {
  const example = installExamples('Postinstall', 'json').find((json) => json.includes(command))
  rewrite(join(project, 'package.json'), (text) => JSON.stringify({ ...JSON.parse(text), ...JSON.parse(example) }))
}

/** Runs the task, and returns the `tool_choice` of its first summary request. */
export async function toolChoiceSentBy(machine: Machine, dshScript: string) {
  using home = await machine.newHome()
  const { summaryRequests, stderr } = await home.runTask(dshScript)
  expect(summaryRequests.length, stderr).toBeGreaterThan(0)
  return summaryRequests[0].body.tool_choice
}
