/** All that the user, or the agent that directs this one, told it by any road. */
import { type Fields, fieldsIn, listIn, stringIn, withCalls } from './calls.ts'
import type { Entry, Turn } from './entry.ts'
import type { Block } from './types.ts'

export interface Decision {
  road: 'message' | 'parent' | 'goal' | 'answer' | 'plan-feedback' | 'plan-approval'
  /** Of the newest approval the whole plan, and of an earlier one its title. */
  text: string
  /** How its turn ended, or how the goal stands. Only a log tells. */
  ending?: Turn['ending'] | undefined
  /** The model's own words: the question, or the end of the reply that a short message answers. */
  asked?: string | undefined
  /** A line each, with the name and the path. */
  attachments: string[]
}

/** Where the model's tools can read an attachment. */
export type PathOf = (attachment: Block) => string | undefined

/** In UTF-8, where a message says about as much per byte in any script. A reply that asks gets the larger numbers. */
const SHORT_BYTES = { asks: 200, tells: 60 }
const END_CHARS = { lists: 2400, asks: 800, tells: 300 }
const MAX_CHOICES = 12
/** The first line of a numbered or lettered item. */
const CHOICE =
  /^[ *#(（]{0,6}(?:\p{L}{1,12} |\p{sc=Han}{1,3})?(?:\d\d?|[A-H１-９一二三四五六七八九十])[.):：、）．].*/gmu
/** A question mark of any script, or a second choice in a list. */
const ASKS = /\?(?!\w)|[？؟՞]|^[\s*#(（]{0,6}(?:\p{L}+ ?)?[2２二Bb][.):：、）．]/mu
/** dsh's own words, which are not translated. */
const PLAN_SENT_BACK = /^(?:Error: )?The user chose to keep planning; (?:their feedback: ([^]*))?/
const GOAL_ENDINGS: Record<string, Turn['ending']> = {
  active: 'in-progress',
  complete: 'answered',
  blocked: 'broken-off',
}

const choicesBefore = (reply: string, chars: number): string[] =>
  reply.slice(0, -chars).match(CHOICE)?.slice(-MAX_CHOICES) ?? []

/** About `chars` of it. Where a list starts earlier, each choice keeps its start, so that "option 2" still means something. */
export function endOf(reply: string, chars: number): string {
  if (reply.length <= chars) return reply
  const tailChars = choicesBefore(reply, chars).length > 0 ? Math.ceil(chars / 3) : chars
  const choices = tailChars < chars ? choicesBefore(reply, tailChars) : []
  const starts = choices.map((line) => `${line.slice(0, (chars - tailChars) / choices.length)}…\n`)
  return `${starts.join('')}…${reply.slice(-tailChars)}`.replace(/\p{Cs}/gu, '')
}

/** The end of a reply, if it leaves the user a question or a choice. */
export function questionIn(reply: string): string | undefined {
  const end = endOf(reply.trim(), choicesBefore(reply, END_CHARS.asks).length > 0 ? END_CHARS.lists : END_CHARS.asks)
  return ASKS.test(end) ? end : undefined
}

function answeredBy(message: string, reply: string): string | undefined {
  const [bytes, question] = [Buffer.byteLength(message), questionIn(reply)]
  if (question) return bytes <= SHORT_BYTES.asks ? question : undefined
  return (bytes <= SHORT_BYTES.tells && endOf(reply.trim(), END_CHARS.tells)) || undefined
}

function answersTo(questions: unknown, { answers }: Fields): Decision[] {
  return listIn(answers).flatMap(({ id, selected, custom }) => {
    const { question, options } = listIn(questions).find((each) => each.id === id) ?? {}
    const choices = listIn(options).map(({ label, description }) => [label, description].filter(Boolean).join(': '))
    const text = [selected, custom].flat().map(stringIn).filter(Boolean).join('\n')
    return text ? { road: 'answer', text, asked: [stringIn(question), ...choices].join('\n- '), attachments: [] } : []
  })
}

function decisionsInResult({ text, isError }: Entry, call: Entry): Decision[] {
  if (call.tool === 'ask_user_question') return answersTo(fieldsIn(call.text).questions, fieldsIn(text))
  if (call.tool !== 'exit_plan_mode') return []
  if (!isError && text.startsWith('Plan approved')) {
    return [{ road: 'plan-approval', text: stringIn(fieldsIn(call.text).plan).trim(), attachments: [] }]
  }
  const sentBack = PLAN_SENT_BACK.exec(text)
  return sentBack ? [{ road: 'plan-feedback', text: sentBack[1] ?? '', attachments: [] }] : []
}

function nameOf(block: Block, pathOf: PathOf | undefined): string {
  return [block.attachment?.name ?? block.type, pathOf?.(block)].filter(Boolean).join(': ')
}

/** Oldest first, as they stand now: an edited goal has its new words only. Nothing is masked. */
export function decisionsIn(history: Iterable<Entry>, pathOf?: PathOf): Decision[] {
  const decisions = new Set<Decision>()
  let reply = ''
  let goal: Decision | undefined
  let last: { entry: Entry; decision: Decision } | undefined

  for (const [entry, call] of withCalls(history)) {
    const { kind, text, source, seq, turn } = entry
    const add = (decision: Decision): unknown => decisions.add(Object.assign(decision, { ending: turn?.ending }))
    if (kind === 'assistant' || kind === 'call') reply = kind === 'assistant' ? text : ''
    if (call) decisionsInResult(entry, call).forEach(add)

    if (entry.goal) {
      const { operation, phase, byUser } = entry.goal
      const isReworded = operation === 'edit' && byUser && text !== goal?.text
      if (isReworded && goal) decisions.delete(goal)
      if (isReworded || operation === 'create') goal = byUser ? { road: 'goal', text, attachments: [] } : undefined
      if (goal) decisions.add(Object.assign(goal, { ending: GOAL_ENDINGS[phase] ?? 'stopped' }))
    } else if (source?.kind === 'user-question-reply') {
      const late = fieldsIn(text)
      answersTo(late.questions, late).forEach(add)
    } else if (kind === 'user' || entry.fromParent) {
      // An attachment parts one message into several entries.
      if (last === undefined || last.entry.source !== source || last.entry.seq !== seq) {
        last = { entry, decision: { road: entry.fromParent ? 'parent' : 'message', text: '', attachments: [] } }
        add(last.decision)
      }
      const { decision } = last
      decision.text = [decision.text, text].filter(Boolean).join('\n')
      decision.attachments.push(...entry.attachments.map((block) => nameOf(block, pathOf)))
      decision.asked = reply
      if (text) reply = ''
    }
  }

  const plan = [...decisions].findLast(({ road }) => road === 'plan-approval')
  return Array.from(decisions, (decision) => {
    const { road, text, asked = '' } = decision
    if (road === 'plan-approval' && decision !== plan) return { ...decision, text: text.split('\n', 1).join('') }
    return road === 'message' || road === 'parent' ? { ...decision, asked: answeredBy(text, asked) } : decision
  })
}
