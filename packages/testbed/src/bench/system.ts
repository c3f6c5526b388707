/** The machine, its programs and scratch folders. */
import { accessSync, constants, mkdtempDisposableSync, statSync } from 'node:fs'
import { availableParallelism, cpus, tmpdir, type } from 'node:os'
import { delimiter, join } from 'node:path'
import { toolEnvironment } from '../process.ts'

export function machine(): string {
  return `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, ${type()}, Node ${process.versions.node}`
}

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

/** Maps `items` in order, two at a time. */
export async function inPairs<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = []
  const queue = items.entries()
  const drain = async (): Promise<void> => {
    for (const [index, item] of queue) results[index] = await work(item)
  }
  await Promise.all([drain(), drain()])
  return results
}
