/** Fits the record into its budget. Length goes before number: the longest text is cut first, and whole messages go last. */
import { type Decision, endOf, questionIn } from '../session/decisions.ts'
import type { State } from '../session/state.ts'
import { escapeControls } from '../text/escape.ts'
import { cutMiddle, largestFitting, type Stretch } from '../text/fit.ts'
import { bytesWithin } from '../text/tokens.ts'
import { maskedFacts } from './facts.ts'
import { type Facts, writeDecision, writeFrame, writeGap, writeState, writeStateGap } from './record.ts'
import { rulesIn, rulesWithin } from './rules.ts'

const MAX_TOKENS = 20_000
/** A text that is cut keeps this much. */
const MIN_KEPT_CHARS = 80
/** What a cut spares of one message's rules: at most, and where other messages are left out. */
const RULE_CHARS = { most: 400, least: 160 }
/** A message that holds a rule goes as late as one this many times shorter. */
const RULE_WORTH = 32
/** An ordinary message has one. */
const SHARES: Record<keyof State | 'task' | 'asked' | 'attached', number> = {
  task: 32,
  asked: 4,
  attached: 16,
  goal: 8,
  todos: 8,
  skills: 4,
  running: 8,
  files: 4,
  question: 4,
}

/**
 * In UTF-8 bytes, which track a tokenizer across scripts better than characters do.
 * @param freeTokens - what a compaction leaves below the point where the next one starts. The record takes half of it
 *   at most, or the next step would compact again.
 */
export function recordBudget(windowTokens: number, freeTokens: number = Infinity): number {
  const affordable = Math.max(freeTokens / 2, windowTokens / 16)
  return bytesWithin(Math.min(MAX_TOKENS, windowTokens / 8, affordable))
}

/** The first request and the one at hand, with the goal and the plan that it may rest on. */
function tasksIn(decisions: readonly Decision[]): Set<Decision> {
  const open = decisions.filter(({ ending }) => ending === 'in-progress')
  const plans = decisions.filter(({ road }) => road === 'plan-approval')
  return new Set([...decisions.slice(0, 1), ...plans.slice(-1), ...(open.length > 0 ? open : decisions.slice(-1))])
}

/** The last to be left out comes first. Tasks and rules aside, an earlier and longer message goes before a later, shorter one. */
function byWorth(decisions: readonly Decision[], tasks: ReadonlySet<Decision>, rules: Stretch[][]): Decision[] {
  const worthAt = (index: number): number => (rules[index]?.length ? RULE_WORTH : 1) / (decisions.length - index)
  const ranked = decisions
    .map((decision, index) => ({ decision, weight: (decision.text.length + 1) / worthAt(index) }))
    .sort((a, b) => a.weight - b.weight)
    .map(({ decision }) => decision)
  return [...ranked.filter((each) => tasks.has(each)), ...ranked.filter((each) => !tasks.has(each))]
}

interface Selection {
  /** How many decisions are kept. */
  count: number
  /** The characters that one share of a text may have. */
  share: number
  withState: boolean
  /** What a message may keep of its rules, beside its share. */
  ruleChars?: number
}

export interface Limits {
  bytes: number
  chars?: number
  /** The model has the `recall_history` tool. */
  recall?: boolean | undefined
  /** For a reader other than the session's own model. */
  frame?: typeof writeFrame
}

function writerOf(
  { decisions, state }: Facts,
  tasks: ReadonlySet<Decision>,
  { bytes, recall = false, frame = writeFrame }: Limits,
): (selection: Selection) => string {
  const note = recall ? '; use recall_history' : ''
  const rules = decisions.map(({ text }) => rulesIn(text))
  const ranked = byWorth(decisions, tasks, rules)
  // The assistant's words give way to the user's: replies that asked nothing go, and the rest share a quarter.
  const asking = new Set(decisions.filter(({ asked = '' }) => questionIn(asked)))
  const replyChars = Math.floor(bytes / 4 / asking.size)
  return ({ count, share, withState, ruleChars = 0 }) => {
    const cut = (text: string, shares: number, spared?: Stretch[]): string =>
      cutMiddle(text, Math.max(MIN_KEPT_CHARS, share * shares), note, spared)
    const cutAsked = (decision: Decision): string => {
      const { road, asked = '' } = decision
      if (share === Infinity || road === 'answer') return cut(asked, SHARES.asked)
      return asking.has(decision)
        ? endOf(asked, Math.max(MIN_KEPT_CHARS, Math.min(replyChars, share * SHARES.asked)))
        : ''
    }
    const kept = new Set(ranked.slice(0, count))
    const gap = decisions.findLastIndex((decision) => !kept.has(decision))
    const said = decisions.flatMap((decision, index) => {
      if (!kept.has(decision)) return index === gap ? writeGap(decisions.length - count, note) : []
      const isTask = tasks.has(decision)
      const text = cut(decision.text, isTask ? SHARES.task : 1, rulesWithin(rules[index] ?? [], ruleChars))
      const attached = cut(decision.attachments.map(escapeControls).join('\n'), SHARES.attached)
      const attachments = attached.split('\n').filter(Boolean)
      const outdated = index < gap && (isTask || rules[index]?.length !== 0)
      return writeDecision({ ...decision, text, asked: cutAsked(decision), attachments }, outdated)
    })
    const lists = writeState(state, (text, name) => cut(text, SHARES[name]))
    return frame([...said, ...(withState || lists.length === 0 ? lists : [writeStateGap(note)])], recall)
  }
}

/** With old credentials masked. Undefined if there is nothing to record, or no room for any of it. */
export function writeRecord(unmasked: Facts, limits: Limits): string | undefined {
  const { bytes, chars = bytes, recall = false } = limits
  const facts = maskedFacts(unmasked, recall)
  const all = facts.decisions.length
  if (all === 0 && Object.values(facts.state).flat().length === 0 && !recall) return undefined
  const tasks = tasksIn(facts.decisions)
  const write = writerOf(facts, tasks, limits)
  const fits = (selection: Selection, part = 1): boolean => {
    const record = write(selection)
    return record.length <= chars * part && Buffer.byteLength(record) <= bytes * part
  }
  const whole = { count: all, share: Infinity, withState: true }
  if (fits(whole)) return write(whole)

  // However many messages there are, a task keeps an eighth of the room, and the tasks together up to half.
  const room = Math.min(bytes, chars)
  const tasksAlone = { count: tasks.size, share: 0, withState: true }
  const withState = fits(tasksAlone)
  const least = largestFitting(0, room / 8 / SHARES.task, (share) => fits({ ...tasksAlone, share }, 1 / 2)) ?? 0
  const holds = (count: number): boolean =>
    fits({ count, share: least, withState, ruleChars: count < all && count > tasks.size ? RULE_CHARS.least : 0 })
  const count = holds(all) ? all : largestFitting(1, all - 1, holds)
  if (count === undefined) return undefined
  const kept = { count, share: least, withState }
  const ruleChars = largestFitting(0, RULE_CHARS.most, (tried) => fits({ ...kept, ruleChars: tried })) ?? 0
  const share = largestFitting(least, room, (tried) => fits({ ...kept, ruleChars, share: tried })) ?? least
  return write({ ...kept, ruleChars, share })
}
