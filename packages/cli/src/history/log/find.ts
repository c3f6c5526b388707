/** Finds the logs to read. */
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { escapeControls } from 'dsh-tool-choice'
import { dshHome } from '../../dsh-home.ts'
import { codeOf, messageOf, UserError } from '../../errors.ts'
import { identifyLog, type SessionLog } from './identify.ts'
import type { ReadObserver } from './events.ts'
import { LogTooLarge } from './unpack.ts'

/** From format 1 on, dsh writes `session.vN.jsonl`, and leaves the file that it migrated beside it. */
const LOG_NAME = /^session(?:\.v(\d+))?\.jsonl(?:\.zstd?)?$/

class LogFinder {
  readonly #visited = new Set<string>()
  readonly #observer: ReadObserver

  constructor(observer: ReadObserver) {
    this.#observer = observer
  }

  /** Follows links, and visits nothing twice. */
  async *visit(path: string): AsyncGenerator<SessionLog> {
    try {
      const stats = statSync(path)
      if (!stats.isFile() && !stats.isDirectory()) throw new Error('it is a pipe or a device; save it to a file first')
      const realPath = realpathSync.native(path)
      if (this.#visited.has(realPath)) return
      this.#visited.add(realPath)
      if (stats.isDirectory()) {
        for (const name of namesToVisit(path)) yield* this.visit(join(path, name))
        return
      }
      const log = await identifyLog(path, stats, this.#observer)
      if (log) yield log
    } catch (error) {
      const problem = error instanceof LogTooLarge ? LogTooLarge.reason : `cannot be read: ${messageOf(error)}`
      this.#observer.warn?.(path, problem)
      this.#observer.reject?.()
    }
  }
}

/** The folder's newest generation of the log, as dsh chooses, and its subfolders. */
function namesToVisit(folder: string): string[] {
  const entries = readdirSync(folder, { withFileTypes: true })
  const logs = entries.flatMap(({ name }) => {
    const match = LOG_NAME.exec(name)
    return match ? [{ name, generation: Number(match[1] ?? 0) }] : []
  })
  const newest = Math.max(...logs.map(({ generation }) => generation))
  const subfolders = entries.filter(
    (entry) => entry.name !== 'node_modules' && (entry.isDirectory() || (entry.isSymbolicLink() && isFolder(entry))),
  )
  return [...logs.filter(({ generation }) => generation === newest), ...subfolders].map(({ name }) => name).sort()
}

function isFolder({ parentPath, name }: { parentPath: string; name: string }): boolean {
  const path = join(parentPath, name)
  return existsSync(path) && statSync(path).isDirectory()
}

function isMissing(path: string): boolean {
  try {
    statSync(path)
    return false
  } catch (error) {
    return codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR'
  }
}

export function defaultLogFolder(): string {
  return join(dshHome(), 'sessions')
}

/** The logs at `paths` in the order given, each folder's oldest session first. With no paths, dsh's own logs. */
export async function findLogs(paths: readonly string[], observer: ReadObserver): Promise<SessionLog[]> {
  const missing = paths.find(isMissing)
  if (missing !== undefined) {
    throw new UserError(`${escapeControls(missing)} does not exist. Give a session log, or a folder that holds some.`)
  }
  const finder = new LogFinder(observer)
  const logs: SessionLog[][] = []
  for (const root of paths.length > 0 ? paths : [defaultLogFolder()].filter((folder) => !isMissing(folder))) {
    const found: SessionLog[] = []
    for await (const log of finder.visit(root)) found.push(log)
    logs.push(found.sort((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0)))
  }
  return logs.flat()
}
