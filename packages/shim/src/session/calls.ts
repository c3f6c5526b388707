/** Reads tool calls and their results. Models write the arguments, so nothing about their shape is certain. */
import type { Entry } from './entry.ts'

export type Fields = Readonly<Record<string, unknown>>

export const stringIn = (value: unknown): string => (typeof value === 'string' ? value : '')
export const listIn = (value: unknown): Fields[] => (Array.isArray(value) ? value.map(Object) : [])

/** Empty for text that is no JSON object. */
export function fieldsIn(json: string): Fields {
  try {
    return Object(JSON.parse(json)) as Fields
  } catch {
    return {}
  }
}

export function* withCalls(history: Iterable<Entry>): Generator<[entry: Entry, call: Entry | undefined]> {
  const calls = new Map<string | undefined, Entry>()
  for (const entry of history) {
    if (entry.kind === 'call') calls.set(entry.callId, entry)
    yield [entry, entry.kind === 'result' ? calls.get(entry.callId) : undefined]
  }
}
