/** All that directed the agent: the user's words by any way that dsh has for them, and whatever else started a turn. */
import { type Fields, fieldsIn, listIn, stringIn, withCalls } from './calls.ts'
import type { Entry, Turn } from './entry.ts'
import { isOurs } from './messages.ts'
import type { Block } from './types.ts'

export interface Directive {
  origin: 'message' | 'parent' | 'goal' | 'answer' | 'plan-feedback' | 'plan-approval' | 'other'
  /** Of the newest approval the whole plan, and of an earlier one its title. */
  text: string
  /** Of `other`: dsh's name for its source, such as `schedule`. */
  sender?: string
  /** Of `other`: it tells what came of the agent's own work, as a subagent's report or a job's notice does. */
  isReport?: true
  /** Of an answer, the question with its options. */
  question?: string | undefined
  /** A line each, with the name and the path. */
  attachments: string[]
  /** Of a goal, as it stands now. */
  phase?: string
}

/** Where the model's tools can read an attachment. */
export type PathOf = (attachment: Block) => string | undefined

/** dsh's own words, which are not translated. */
const PLAN_SENT_BACK = /^(?:Error: )?The user chose to keep planning; (?:their feedback: ([^]*))?/
/** dsh adds these by itself, again after a compaction: AGENTS.md, the skill catalog and the runtime context. */
const STANDING_FORMS = ['instructions', 'catalog', 'snapshot']
const REPORT_FORMS = ['notice', 'relay']

export const isStandingContext = ({ source }: Entry): boolean => STANDING_FORMS.includes(source?.form ?? '')

const isFromPerson = ({ kind, fromParent }: Entry): boolean => kind === 'user' || fromParent === true

function answersTo(questions: unknown, { answers }: Fields): Directive[] {
  const directives: Directive[] = []
  for (const { id, selected, custom } of listIn(answers)) {
    const text = [selected, custom].flat().map(stringIn).filter(Boolean).join('\n')
    if (text === '') continue
    const { question, options } = listIn(questions).find((each) => each.id === id) ?? {}
    const choices = listIn(options).map(({ label, description }) => [label, description].filter(Boolean).join(': '))
    directives.push({
      origin: 'answer',
      text,
      question: [stringIn(question), ...choices].join('\n- '),
      attachments: [],
    })
  }
  return directives
}

function directivesInResult({ text, isError }: Entry, call: Entry): Directive[] {
  if (call.tool === 'ask_user_question') return answersTo(fieldsIn(call.text).questions, fieldsIn(text))
  if (call.tool !== 'exit_plan_mode') return []
  if (!isError && text.startsWith('Plan approved')) {
    return [{ origin: 'plan-approval', text: stringIn(fieldsIn(call.text).plan).trim(), attachments: [] }]
  }
  const sentBack = PLAN_SENT_BACK.exec(text)
  return sentBack ? [{ origin: 'plan-feedback', text: sentBack[1] ?? '', attachments: [] }] : []
}

/** What came before the first reply of a turn that no person started, and a scheduled prompt wherever it came. */
function otherRequestsIn(history: readonly Entry[]): Set<Entry> {
  const requests = new Set(history.filter(({ source }) => source?.kind === 'schedule'))
  const inTurns = history.filter(
    ({ turn, kind, replaces }) => turn !== undefined && replaces === undefined && kind !== 'checkpoint',
  )
  for (const entries of Map.groupBy(inTurns, ({ turn }) => turn as Turn).values()) {
    const firstReply = entries.findIndex(({ kind }) => kind === 'assistant' || kind === 'call')
    const opening = firstReply < 0 ? entries : entries.slice(0, firstReply)
    if (opening.some(isFromPerson)) continue
    for (const entry of opening) {
      if (entry.kind === 'context' && entry.text !== '' && !isStandingContext(entry) && !isOurs(entry))
        requests.add(entry)
    }
  }
  return requests
}

/** An attachment parts one message into several entries. */
function messageOf(parts: readonly Entry[], pathOf: PathOf | undefined): Directive {
  const [first] = parts
  const text = parts
    .map((part) => part.text)
    .filter(Boolean)
    .join('\n')
  const attachments = parts
    .flatMap((part) => part.attachments)
    .map((block) => [block.attachment?.name ?? block.type, pathOf?.(block)].filter(Boolean).join(': '))
  if (first?.kind === 'user') return { origin: 'message', text, attachments }
  if (first?.fromParent) return { origin: 'parent', text, attachments }
  const { kind = 'dsh', plugin: sender = kind, form = '' } = first?.source ?? {}
  const other: Directive = { origin: 'other', sender, text, attachments }
  if (kind !== 'schedule' && REPORT_FORMS.includes(form)) other.isReport = true
  return other
}

/** Each goal that the user set, at the entry of its last wording. */
function goalsIn(history: readonly Entry[]): Map<Entry, Directive> {
  const goals = new Map<Entry, Directive>()
  let current: { entry: Entry; directive: Directive } | undefined
  for (const entry of history) {
    if (entry.goal === undefined) continue
    const { operation, phase, byUser } = entry.goal
    const isReworded = operation === 'edit' && byUser && entry.text !== current?.directive.text
    if (isReworded && current) goals.delete(current.entry)
    if (isReworded || operation === 'create') {
      current = byUser ? { entry, directive: { origin: 'goal', text: entry.text, attachments: [] } } : undefined
    }
    if (current === undefined) continue
    current.directive.phase = phase
    goals.set(current.entry, current.directive)
  }
  return goals
}

/** By the entry at which each was given. Nothing is masked. */
export function directivesIn(history: readonly Entry[], pathOf?: PathOf): Map<Entry, Directive[]> {
  const others = otherRequestsIn(history)
  const goals = goalsIn(history)
  const directives = new Map<Entry, Directive[]>()
  let parts: Entry[] = []
  for (const [entry, call] of withCalls(history)) {
    const goal = goals.get(entry)
    if (goal !== undefined) directives.set(entry, [goal])
    else if (call !== undefined) directives.set(entry, directivesInResult(entry, call))
    else if (entry.source?.kind === 'user-question-reply') {
      const late = fieldsIn(entry.text)
      directives.set(entry, answersTo(late.questions, late))
    } else if (isFromPerson(entry) || others.has(entry)) {
      const isSameMessage = parts[0] !== undefined && parts[0].source === entry.source && parts[0].seq === entry.seq
      parts = isSameMessage ? [...parts, entry] : [entry]
      directives.set(parts[0] ?? entry, [messageOf(parts, pathOf)])
    }
  }
  const plans = [...directives.values()].flat().filter(({ origin }) => origin === 'plan-approval')
  for (const earlier of plans.slice(0, -1)) earlier.text = earlier.text.split('\n', 1).join('')
  return directives
}
