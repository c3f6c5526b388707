/** What code knows for certain about a history, in the order in which it happened. */
import { type Directive, directivesIn, type PathOf } from '../session/directives.ts'
import type { Entry, Turn } from '../session/entry.ts'
import { type Lasting, lastingIn } from '../session/lasting.ts'
import { type Addresses, addressesIn } from '../session/passages.ts'
import type { Item } from './items.ts'
import { readRecord } from './record.ts'
import { failedCallsIn, SAID, stepOf } from './steps.ts'

export interface Facts {
  items: Item[]
  lasting: Lasting
  addresses?: Addresses
}

export interface FactOptions {
  pathOf?: PathOf
  startDir?: string | undefined
  /** No summary tells of the history from this index on. So all its steps are listed, and not only unfinished turns'. */
  stepsFrom?: number
}

/** After a message, the assistant says what it will do, and then what it did. */
const ANSWERING_REMARKS = 2
const NEWEST_REMARKS = 3

const isStep = ({ kind, text }: Entry): boolean => kind === 'call' || (kind === 'assistant' && text.trim() !== '')

/** Of each turn that is over and whose last step is in `history`. Otherwise the model still sees how it went on. */
function lastWordsIn(history: readonly Entry[]): Set<Entry> {
  const said = new Map<Turn, Entry>()
  const whole = new Set<Turn>()
  for (const entry of history) {
    const { turn } = entry
    if (turn === undefined || turn.ending === 'running' || !isStep(entry)) continue
    if (entry.kind === 'assistant') said.set(turn, entry)
    if (entry.seq === turn.lastStepSeq) whole.add(turn)
  }
  return new Set([...said].filter(([turn]) => whole.has(turn)).map(([, entry]) => entry))
}

/** A turn that was stopped or broke off is often taken up again, so its steps count as the running turn's do. */
function firstUnfinished(history: readonly Entry[]): number {
  return history.findLastIndex(({ kind, turn }) => kind !== 'checkpoint' && turn?.ending === 'completed') + 1
}

/** A summary tells of the work, and a remark before each call would take the place of older calls. */
function withFewRemarks(items: readonly Item[]): Item[] {
  const remarks: Item[] = []
  let saidSinceRequest = 0
  for (const item of items) {
    if (item.kind === 'request') saidSinceRequest = 0
    if (item.kind !== 'step' || item.tool !== SAID) continue
    saidSinceRequest++
    if (saidSinceRequest > ANSWERING_REMARKS) remarks.push(item)
  }
  const leftOut = new Set(remarks.slice(0, -NEWEST_REMARKS))
  return items.filter((item) => !leftOut.has(item))
}

function itemsIn(history: readonly Entry[], { pathOf, stepsFrom = Infinity }: FactOptions): Item[] {
  const directives = directivesIn(history, pathOf)
  const lastWords = lastWordsIn(history)
  const failedCalls = failedCallsIn(history)
  const firstStep = Math.min(stepsFrom, firstUnfinished(history))
  const items: Item[] = []
  const request = (directive: Directive, turn: Turn | undefined): Item => ({ kind: 'request', ...directive, turn })
  for (const [index, entry] of history.entries()) {
    // Where the log does not say what a checkpoint replaced, its own record stands in for that.
    if (entry.kind === 'checkpoint' && !entry.replaces) items.push(...readRecord(entry.text).items)
    for (const directive of directives.get(entry) ?? []) items.push(request(directive, entry.turn))
    if (lastWords.has(entry)) items.push({ kind: 'reply', text: entry.text.trim(), turn: entry.turn, seq: entry.seq })
    else if (index >= firstStep && isStep(entry)) items.push({ kind: 'step', ...stepOf(entry, failedCalls.has(entry)) })
  }
  return stepsFrom === Infinity ? withFewRemarks(items) : items
}

/** Nothing is masked. */
export function factsOf(history: readonly Entry[], options: FactOptions = {}): Facts {
  const lasting = lastingIn(history, options.startDir)
  const carried = history.filter(({ kind, replaces }) => kind === 'checkpoint' && !replaces)
  const files = new Set([...carried.flatMap(({ text }) => readRecord(text).files), ...lasting.files])
  return {
    items: itemsIn(history, options),
    lasting: { ...lasting, files: [...files] },
    addresses: addressesIn(history),
  }
}
