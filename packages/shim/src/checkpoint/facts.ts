/** What code knows for certain about a history: the user's words and the files that were changed. */
import type { Entry } from '../conversation/entry.ts'
import { type Facts, readRecord } from './record.ts'

const CHANGES_A_FILE = /write|edit|patch|create/i

function fileChangedBy({ tool = '', text }: Entry): string | undefined {
  if (!CHANGES_A_FILE.test(tool)) return undefined
  try {
    const { file_path, path = file_path, command } = JSON.parse(text) as Record<string, unknown>
    return typeof path === 'string' && command !== 'view' ? path : undefined
  } catch {
    // A call with broken arguments never ran.
    return undefined
  }
}

/** Where the log does not say what a checkpoint replaced, its own record stands in for that. */
export function factsOf(history: readonly Entry[]): Facts {
  const words: string[] = []
  const changes: string[] = []
  const running = new Map<string | undefined, string | undefined>()
  for (const entry of history) {
    if (entry.kind === 'user' && entry.text !== '') words.push(entry.text)
    if (entry.kind === 'call') running.set(entry.callId, fileChangedBy(entry))
    const file = entry.kind === 'result' && !entry.isError ? running.get(entry.callId) : undefined
    if (file !== undefined) changes.push(file)
    const carried = entry.kind === 'checkpoint' && !entry.replaces ? readRecord(entry.text).facts : undefined
    words.push(...(carried?.words ?? []))
    changes.push(...(carried?.files ?? []))
  }
  return { words, files: [...new Set(changes.reverse())].reverse() }
}
