/** What can be recalled: each hidden message, call and result, as text and by its address. */
import { plainText } from '../text/condense/lines.ts'
import type { Stretch } from '../text/fit.ts'
import type { Conversation } from './conversation.ts'
import type { Entry } from './entry.ts'
import { isOurs } from './messages.ts'

export const RECALL_TOOL = 'recall_history'

export interface Passage {
  /** The `seq` of its event, and its place there if it is not the first. It never changes. */
  id: string
  entry: Entry
  text: string
  /** Of a result, the arguments of its call. */
  call: string
}

/** The query that reads a passage from a character on. */
export const addressOf = (id: string | number, start: number): string => `@${id}:${start}`

/** The arguments without JSON's escapes, so that a written file has its lines again. */
function argumentsText(json: string): string {
  const lines: string[] = []
  // A number is taken as it was written, since a long one would be rounded.
  const addLine = (key: string, value: unknown, context?: { source?: string }): void => {
    const text = typeof value === 'string' ? value : context?.source
    if (text !== undefined) lines.push(`${key}: ${text}`)
  }
  try {
    JSON.parse(json, addLine)
  } catch {
    return json
  }
  return lines.join('\n')
}

/** Only a terminal's output is changed: it loses its colours, and each redraw becomes a line. */
function textOf({ kind, text }: Entry): string {
  if (kind === 'call') return argumentsText(text)
  if (kind !== 'result') return text
  const isFromTerminal = text.includes('\x1b') || /\r(?!\n)/.test(text)
  return isFromTerminal ? plainText(text) : text
}

/** Oldest first. Checkpoints, restores and earlier answers only repeat other entries, so they are left out. */
export function passagesIn(history: readonly Entry[]): Passage[] {
  const calls = new Map<string | undefined, string>()
  const programsThatRecalled = new Set<string>()
  const passages: Passage[] = []
  let seq = -1
  let place = 0
  for (const entry of history) {
    if (entry.seq === undefined) continue
    const { kind, tool, callId = '', madeByCall } = entry
    place = entry.seq === seq ? place + 1 : 0
    seq = entry.seq
    if (tool === RECALL_TOOL && madeByCall !== undefined) programsThatRecalled.add(madeByCall)
    const text = textOf(entry)
    if (kind === 'call') calls.set(callId, text)
    if (kind === 'checkpoint' || isOurs(entry)) continue
    if (tool === RECALL_TOOL || programsThatRecalled.has(callId)) continue
    const call = kind === 'result' ? (calls.get(callId) ?? '') : ''
    passages.push({ id: place === 0 ? `${seq}` : `${seq}.${place}`, entry, text, call })
  }
  return passages
}

/** Those that the model no longer sees, newest first. */
export function passagesOf(conversation: Conversation): Passage[] {
  const hidden = new Set<Entry>(conversation.hidden())
  return passagesIn(conversation.entries)
    .filter(({ entry }) => hidden.has(entry))
    .reverse()
}

/** For one text, the address of each part. Undefined where the log does not hold it. */
export type Addresses = (text: string) => (part: Stretch) => string | undefined

/** An address points to the start of the part's line, or this far before the part in a longer line. */
const LEAD_CHARS = 80

function addressBefore({ id, text }: Passage, at: number): string {
  const from = Math.max(0, at - LEAD_CHARS)
  return addressOf(id, from + text.slice(from, at).lastIndexOf('\n') + 1)
}

/**
 * A text that is no whole message, such as a call's JSON or the end of a reply, is searched for once. Its later parts
 * share the address of the first, from which recall reads on.
 */
export function addressesIn(history: readonly Entry[]): Addresses {
  let passages: Passage[] | undefined
  const locate = (text: string, first: string): ((start: number) => string | undefined) => {
    passages ??= passagesIn(history)
    const own = passages.find(({ entry }) => entry.text === text)
    if (own?.text === text) return (start) => addressBefore(own, start)
    const holder = own ?? passages.find((passage) => passage.text.includes(first))
    if (holder === undefined) return () => undefined
    const address = addressBefore(holder, Math.max(0, holder.text.indexOf(first)))
    return () => address
  }
  return (text) => {
    let addressAt: ReturnType<typeof locate> | undefined
    return ([start, end]) => {
      addressAt ??= locate(text, text.slice(start, end))
      return addressAt(start)
    }
  }
}
