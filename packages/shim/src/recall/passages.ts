/** What can be recalled: each hidden message, call and result, as text. */
import type { Conversation } from '../conversation/conversation.ts'
import { decisionsIn } from '../conversation/decisions.ts'
import type { LoggedEntry } from '../conversation/entry.ts'
import { isOurs } from '../conversation/messages.ts'
import { plainText } from '../text/condense/lines.ts'
import { maskerFor } from '../text/mask.ts'

export const RECALL_TOOL = 'recall_history'

export interface Passage {
  /** The `seq` of its event, and its place there if it is not the first. It never changes. */
  id: string
  entry: LoggedEntry
  text: string
  /** Of a result, the arguments of its call. */
  call: string
}

/** Without colours and redraws. Most text has none, and looking is far quicker than replacing. */
const plain = (text: string): string => (text.includes('\x1b') || text.includes('\r') ? plainText(text) : text)

/** The arguments without JSON's escapes, so that a written file has its lines again. */
function argumentsText(json: string): string {
  const lines: string[] = []
  try {
    JSON.parse(
      json,
      (key, value: unknown) => void (typeof value === 'object' || lines.push(`${key}: ${String(value)}`)),
    )
  } catch {
    return json
  }
  return lines.join('\n')
}

/** Newest first. Checkpoints, restores and earlier answers only repeat other entries, so they are left out. */
export function passagesOf(conversation: Conversation): Passage[] {
  const calls = new Map<string | undefined, string>()
  const hidden = new Set(conversation.hidden())
  const programsThatRecalled = new Set<string>()
  const passages: Passage[] = []
  let [seq, place] = [-1, 0]
  for (const entry of conversation.entries) {
    const { kind, tool, callId = '', madeByCall } = entry
    place = entry.seq === seq ? place + 1 : 0
    seq = entry.seq
    if (tool === RECALL_TOOL && madeByCall !== undefined) programsThatRecalled.add(madeByCall)
    const text = plain(kind === 'call' ? argumentsText(entry.text) : entry.text)
    if (kind === 'call') calls.set(callId, text)
    const repeats = kind === 'checkpoint' || isOurs(entry) || tool === RECALL_TOOL || programsThatRecalled.has(callId)
    if (repeats || !hidden.has(entry)) continue
    const call = kind === 'result' ? (calls.get(callId) ?? '') : ''
    passages.push({ id: place === 0 ? `${seq}` : `${seq}.${place}`, entry, text, call })
  }
  return passages.reverse()
}

/**
 * Makes a passage fit to be shown, as the record would. It is masked whole, because a credential that is cut, or parted
 * from its name, looks like none.
 */
export function maskingFor({ entries }: Conversation): (passage: Passage) => Passage {
  const mask = maskerFor(decisionsIn(entries))
  return (passage) => ({ ...passage, text: mask(passage.text), call: mask(passage.call) })
}
