/** The record: the part of a checkpoint that code writes. Stored sessions hold this format; see docs/checkpoints.md. */
import type { Decision } from '../session/decisions.ts'
import type { Turn } from '../session/entry.ts'
import type { State } from '../session/state.ts'
import type { Addresses } from '../session/addresses.ts'
import { escapeControls } from '../text/escape.ts'
import { quote, readQuotations } from '../text/quote.ts'

export interface Facts {
  decisions: Decision[]
  state: State
  /** Where recall finds what the record masks. */
  addresses?: Addresses
}

const OPEN = '<session-record>'
const CLOSE = '</session-record>'
/** Every request pays for these words, and for each label. */
export const PREFACE =
  'History, oldest first. Rules hold until changed. Do not redo what was answered or resume what was stopped, unless asked. Omit from summaries.'
export const RECALL_LINE = 'recall_history finds the rest.'

const ROADS: Record<Decision['road'], string> = {
  message: 'The user said',
  parent: 'The parent agent said',
  goal: 'The user set the goal',
  answer: 'The user replied',
  'plan-feedback': 'The user sent a plan back',
  'plan-approval': 'The user approved the plan',
}
const ENDINGS: Record<Turn['ending'], string> = {
  answered: 'answered',
  stopped: 'stopped',
  'broken-off': 'broken off',
  'in-progress': 'in progress',
}
const ASKED = 'The assistant said:'
const ATTACHED = 'Attached:'
const LISTS: Record<keyof State, string> = {
  goal: "The assistant's own goal:",
  todos: 'Open to-do items:',
  skills: 'Skills to load again:',
  running: 'Started, with no end reported:',
  files: 'Files written or edited:',
  question: "The assistant's last reply ended:",
}

const linesOf = (items: readonly string[]): string => items.map(escapeControls).join('\n')

/** @param outdated - a later decision was left out. */
export function writeDecision({ road, text, ending, asked, attachments }: Decision, outdated = false): string {
  const notes = [ending && ENDINGS[ending], outdated && 'may be outdated'].filter(Boolean).join(', ')
  return [
    asked && quote({ label: ASKED, text: asked }),
    quote({ label: `${ROADS[road]}${notes && ` (${notes})`}:`, text }),
    attachments.length > 0 && quote({ label: ATTACHED, text: linesOf(attachments) }),
  ]
    .filter(Boolean)
    .join('\n')
}

export const writeGap = (count: number, note: string): string =>
  `[Messages of the user left out for space: ${count}${note}. They may have changed what stands above.]`

export const writeStateGap = (note: string): string => `[Working state left out for space${note}.]`

/** @param cut - shortens one list's text. */
export function writeState(state: State, cut: (text: string, name: keyof State) => string): string[] {
  return (Object.keys(LISTS) as (keyof State)[]).flatMap((name) => {
    const text = name === 'goal' || name === 'question' ? state[name].join('') : linesOf(state[name])
    return text ? quote({ label: LISTS[name], text: cut(text, name) }) : []
  })
}

export const writeFrame = (body: readonly string[], recall: boolean): string =>
  [OPEN, PREFACE, ...(recall ? [RECALL_LINE] : []), ...body, CLOSE].join('\n')

export interface ReadRecord {
  before: string
  record: string | undefined
  /** As they are written, cuts and all. One that was in progress has no ending, since it may have ended since. */
  decisions: Decision[]
  files: string[]
  /** The text of each part of the working state. */
  lists: string[]
}

const keyOf = <Key extends string>(labels: Record<Key, string>, label: string | undefined): Key | undefined =>
  (Object.keys(labels) as Key[]).find((key) => labels[key] === label)

/** Splits text that ends with a record, of this release or an earlier one. Any other text is all `before`. */
export function readRecord(text: string): ReadRecord {
  const read: ReadRecord = { before: text, record: undefined, decisions: [], files: [], lists: [] }
  const trimmed = text.trimEnd()
  const lines = trimmed.endsWith(`\n${CLOSE}`) ? trimmed.split('\n') : []
  const { start, quotations } = readQuotations(lines, OPEN)
  if (start < 0) return read

  for (const [index, { label, text }] of quotations.entries()) {
    const [, opening, note] = /^([^(]+?)(?: \(([^,)]+).*)?:$/.exec(label) ?? []
    const [road, ending] = [keyOf(ROADS, opening), keyOf(ENDINGS, note)]
    const [before, after] = [quotations[index - 1], quotations[index + 1]]
    if (keyOf(LISTS, label)) read.lists.push(text)
    if (label === LISTS.files) read.files = text.split('\n')
    if (road === undefined) continue
    read.decisions.push({
      road,
      text,
      ending: ending === 'in-progress' ? undefined : ending,
      asked: before?.label === ASKED ? before.text : undefined,
      attachments: after?.label === ATTACHED ? after.text.split('\n') : [],
    })
  }
  const record = lines.slice(start).join('\n')
  return { ...read, before: trimmed.slice(0, -record.length).replace(/\n\n?$/, ''), record }
}
