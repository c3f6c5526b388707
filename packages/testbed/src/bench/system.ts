/** Programs and scratch folders. */
import { accessSync, constants, mkdtempDisposableSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { toolEnvironment } from '../process.ts'

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

export function findOnPath(program: string): string | undefined {
  const folders = toolEnvironment().PATH?.split(delimiter) ?? []
  return folders.map((folder) => join(folder, program)).find(isExecutable)
}

export function scratchFolder(): Disposable & { path: string } {
  return mkdtempDisposableSync(join(tmpdir(), 'dsh-bench-'))
}
