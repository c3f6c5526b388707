/** Folders that are costly to make, shared between processes. */
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'

const underway = new Map<string, Promise<string>>()

async function make(folder: string, fill: (staging: string) => Promise<void>): Promise<string> {
  if (existsSync(folder)) return folder
  mkdirSync(dirname(folder), { recursive: true })
  const staging = mkdtempSync(`${folder}-staging-`)
  try {
    await fill(staging)
    renameSync(staging, folder)
  } catch (error) {
    rmSync(staging, { recursive: true, force: true })
    // Another process may have finished the same folder first.
    if (!existsSync(folder)) throw error
  }
  return folder
}

/** `prefix` plus a hash of the files `inputs`, filled on first use. Callers must not change it. */
export function cachedFolder(
  prefix: string,
  inputs: readonly string[],
  fill: (staging: string) => Promise<void>,
): Promise<string> {
  const hash = createHash('sha256')
  for (const file of inputs) hash.update(readFileSync(file))
  const folder = `${prefix}-${hash.digest('hex').slice(0, 12)}`
  const result = underway.get(folder) ?? make(folder, fill)
  underway.set(folder, result)
  return result
}
