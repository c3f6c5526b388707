/**
 * Changes that a kill cannot leave half done. On Windows, some Node releases' `cpSync` and `rmSync` crash or do nothing
 * under a path with letters outside ASCII (nodejs/node#54476, #61067), so neither is used.
 */
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { mkdir, realpath, rename, rm, stat, writeFile } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'

/** Of a link, only the link. */
export function removePath(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true })
}

/** The file is the old one or the new one at every moment. It keeps its mode, and a link to it stays a link. */
export async function writeWhole(path: string, content: string | Buffer): Promise<void> {
  const file = existsSync(path) ? await realpath(path) : path
  const mode = existsSync(file) ? (await stat(file)).mode : undefined
  // Always this name, so that the next run takes over what a killed one left.
  const draft = `${file}.tool-choice-draft`
  await mkdir(dirname(file), { recursive: true })
  await removePath(draft)
  await writeFile(draft, content, { mode, flush: true })
  await rename(draft, file)
}

/** The content of each file under a folder, by its path from there. */
export function filesUnder(folder: string): Map<string, Buffer> {
  const entries = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : []
  const paths = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name))
  return new Map(paths.map((path) => [relative(folder, path), readFileSync(path)]))
}
