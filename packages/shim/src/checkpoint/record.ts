/**
 * The words of the record, and how a stored one is read back. A record cannot change once it is saved, so every line is
 * in the past tense. Stored sessions hold this format; see docs/checkpoints.md.
 */
import type { Directive } from '../session/directives.ts'
import type { Turn } from '../session/entry.ts'
import type { Lasting } from '../session/lasting.ts'
import { type Quotation, quote, readQuotations } from '../text/quote.ts'
import type { Item, RequestItem } from './items.ts'

const OPEN = '<session-record>'
const CLOSE = '</session-record>'
/** Every request pays for these words, and for each label. */
const PREFACE = 'History, oldest first. Later messages outrank earlier ones, those after it too.'
export const RECALL_LINE = 'recall_history finds the rest.'

const ORIGINS: Record<Directive['origin'], string> = {
  message: 'The user said',
  parent: 'The parent agent said',
  goal: 'The user set the goal',
  answer: 'The user replied',
  'plan-feedback': 'The user sent a plan back',
  'plan-approval': 'The user approved the plan',
  other: 'Not the user, but',
}
const ENDINGS: Record<Turn['ending'], string> = {
  completed: 'turn ended',
  stopped: 'turn was stopped',
  'broken-off': 'turn broke off',
  running: 'turn was still running',
}
const LISTS: Record<keyof Lasting, string> = {
  todos: "The assistant's to-do list at that point was:",
  ownGoal: 'The assistant had set itself the goal:',
  skills: 'Skills that had been loaded, whose text was not kept:',
  files: 'Files that edit tools changed, by their paths at the time. Changes by other means are not listed:',
}
const ADDED = 'added during it'
const QUESTION = 'The assistant asked:'
const REPLY = "The assistant's last words:"
const STEPS = 'Steps taken:'
const ATTACHED = 'Attached:'

const STORED_ENDINGS: Record<string, Turn['ending']> = {
  answered: 'completed',
  stopped: 'stopped',
  'broken off': 'broken-off',
}
const STORED_FILES = 'Files written or edited:'
const STORED_REPLIES = ['The assistant said:', "The assistant's last reply ended:"]

function labelOf({ origin, sender = '', phase, turn }: RequestItem, isAdded: boolean): string {
  const who =
    origin === 'other' ? `${ORIGINS.other} ${sender.replace(/[^\w@/.:-]/g, '_').slice(0, 60)} sent` : ORIGINS[origin]
  if (phase !== undefined) return `${who} (it was then ${phase}):`
  if (turn === undefined) return `${who}:`
  return `${who} (${ENDINGS[turn.ending]}${isAdded ? `, ${ADDED}` : ''}):`
}

/** @param isAdded - it is a message in a turn that an earlier one began. */
export function writeRequest(request: RequestItem, isAdded: boolean = false): string {
  const { question, text, attachments } = request
  const parts = [quote({ label: labelOf(request, isAdded), text })]
  if (question) parts.unshift(quote({ label: QUESTION, text: question }))
  if (attachments.length > 0) parts.push(quote({ label: ATTACHED, text: attachments.join('\n') }))
  return parts.join('\n')
}

export const writeReply = (text: string): string => quote({ label: REPLY, text })

export const writeSteps = (lines: readonly string[]): string => quote({ label: STEPS, text: lines.join('\n') })

export const writeList = (name: keyof Lasting, text: string): string => quote({ label: LISTS[name], text })

export function writeMessageGap(count: number): string {
  return `[Messages of the user left out for space: ${count}. They may have changed what stands above.]`
}

export const writeTurnGap = (count: number): string => `[Turns that no person started, left out for space: ${count}.]`

export const writeStepGap = (count: number): string =>
  `[Steps left out for space, from within the lists below: ${count}.]`

export const LISTS_GAP = '[Working state left out for space.]'

export function writeFrame(body: readonly string[], recall: boolean): string {
  return [OPEN, PREFACE, ...(recall ? [RECALL_LINE] : []), ...body, CLOSE].join('\n')
}

export interface ReadRecord {
  before: string
  record: string | undefined
  /** As they are written, cuts and all. A turn that was running has no ending, since it may have ended since. */
  items: Item[]
  files: string[]
}

function keyOf<Key extends string>(labels: Record<Key, string>, label: string | undefined): Key | undefined {
  return (Object.keys(labels) as Key[]).find((key) => labels[key] === label)
}

function readRequest({ label, text }: Quotation): RequestItem | undefined {
  const [, who = '', note = ''] = /^([^(]+?)(?: \(([^,)]+).*)?:$/.exec(label) ?? []
  const sender = new RegExp(`^${ORIGINS.other} (\\S+) sent$`).exec(who)?.[1]
  const origin = sender === undefined ? keyOf(ORIGINS, who) : 'other'
  if (origin === undefined) return undefined
  const request: RequestItem = { kind: 'request', origin, text, attachments: [] }
  if (sender !== undefined) request.sender = sender
  const phase = /^it was then (.+)/.exec(note)?.[1]
  if (phase !== undefined) request.phase = phase
  const ending = keyOf(ENDINGS, note) ?? STORED_ENDINGS[note]
  if (ending !== undefined && ending !== 'running') request.turn = { ending }
  return request
}

function readStep(line: string): Item {
  const [tool = '', ...detail] = line.split(': ')
  return { kind: 'step', tool, detail: detail.join(': '), hasFailed: false }
}

function readItems(quotations: readonly Quotation[]): Item[] {
  const items: Item[] = []
  for (const [index, quotation] of quotations.entries()) {
    const { label, text } = quotation
    const request = readRequest(quotation)
    const next = quotations[index + 1]
    const isQuestion = next?.label.startsWith(ORIGINS.answer) === true && label !== REPLY
    if (label === STEPS) items.push(...text.split('\n').map(readStep))
    if (label === REPLY || (STORED_REPLIES.includes(label) && !isQuestion)) items.push({ kind: 'reply', text })
    if (request === undefined) continue
    const before = quotations[index - 1]
    const hasQuestion =
      before?.label === QUESTION || (request.origin === 'answer' && before?.label === STORED_REPLIES[0])
    if (hasQuestion) request.question = before?.text
    if (next?.label === ATTACHED) request.attachments = next.text.split('\n')
    items.push(request)
  }
  return items
}

/** Splits text that ends with a record, of this release or an earlier one. Any other text is all `before`. */
export function readRecord(text: string): ReadRecord {
  const trimmed = text.trimEnd()
  const lines = trimmed.endsWith(`\n${CLOSE}`) ? trimmed.split('\n') : []
  const { start, quotations } = readQuotations(lines, OPEN)
  if (start < 0) return { before: text, record: undefined, items: [], files: [] }
  const record = lines.slice(start).join('\n')
  return {
    before: trimmed.slice(0, -record.length).replace(/\n\n?$/, ''),
    record,
    items: readItems(quotations),
    files: quotations.find(({ label }) => label === LISTS.files || label === STORED_FILES)?.text.split('\n') ?? [],
  }
}
