/** Works out what a compaction request asked for. */
import { blocksOf, instructionOf, textOf, toolResultsIn } from '../session/messages.ts'
import type { Request } from '../session/types.ts'
import { LINE_END } from './markdown.ts'

export interface History {
  /** In the user's role, an earlier checkpoint included. */
  user: readonly string[]
  assistant: readonly string[]
  toolOutput: readonly string[]
}

interface Material {
  /** The instruction's lines. A reply that repeats them has said nothing. */
  template?: readonly string[]
  history?: History
  /** The model has been reminded of the form, with no tools in sight. An account in another form is all that it gives. */
  acceptsAnyForm?: boolean
}

interface SectionsExpectation extends Material {
  /** `checkpoint` is dsh's own instruction. */
  kind: 'checkpoint' | 'sections'
  titles: readonly string[]
}

export type Expectation = SectionsExpectation | (Material & ({ kind: 'json' } | { kind: 'free-form' }))

export const DSH_CHECKPOINT: SectionsExpectation = {
  kind: 'checkpoint',
  titles: [
    'Primary Request and Intent',
    'Key Technical Concepts',
    'Files and Code',
    'Errors and Fixes',
    'Pending Jobs',
    'Current Work',
    'Next Step',
    'Critical Context',
  ],
}

/** A longer closing message holds the conversation itself, whose headings ask for nothing. */
const MAX_INSTRUCTION_CHARS = 8000
/** This many headings make an instruction a template. */
const MIN_TITLES = 2
/** A shorter answer of the assistant's, with no tool call, need not change a summary. */
const SMALL_TALK_CHARS = 200
const ASKS_FOR_JSON =
  /(?<!not |n't |never )\b(?:respond|reply|answer|output|return)\b(?:(?!\bnot?\b)[^.\n]){0,30}\bJSON\b/i

function instructionText(request: Request): string {
  const message = instructionOf(request)
  if (message === undefined) return ''
  const text = textOf(blocksOf(message))
  if (text.length > MAX_INSTRUCTION_CHARS) return ''
  // An earlier checkpoint that the message quotes is material, not a template.
  return text.replace(/<compacted-summary>[^]*<\/compacted-summary>/, '')
}

/** The headings of the most common level, which leaves out a title above the sections and headings within them. */
function titlesIn(template: readonly string[]): string[] {
  const levels: string[][] = [[], [], [], [], [], []]
  for (const line of template) {
    const [, marks, title] = /^\s*(#{1,6}) +(\S.*)/.exec(line) ?? []
    if (marks !== undefined && title !== undefined) levels[marks.length - 1]?.push(title.trim())
  }
  return levels.reduce((most, level) => (level.length > most.length ? level : most))
}

function formOf(instruction: string): Expectation {
  const template = instruction.split(LINE_END)
  const titles = titlesIn(template)
  const dshTitles = titles.filter((title) => DSH_CHECKPOINT.titles.includes(title))
  if (dshTitles.length >= DSH_CHECKPOINT.titles.length / 2) return { kind: 'checkpoint', titles, template }
  if (titles.length >= MIN_TITLES) return { kind: 'sections', titles, template }
  return { kind: ASKS_FOR_JSON.test(instruction) ? 'json' : 'free-form', template }
}

function historyOf(request: Request): History {
  const messages = instructionOf(request) === undefined ? request.messages : request.messages.slice(0, -1)
  const saidAs = (role: string): string[] =>
    messages
      .filter((message) => message.role === role)
      .map((message) => textOf(blocksOf(message)))
      .filter((text) => text !== '')
  const toolOutput = messages.flatMap(toolResultsIn).map((blocks) => textOf(blocks))
  return { user: saidAs('user'), assistant: saidAs('assistant'), toolOutput }
}

export function showsWork(history: History | undefined): history is History {
  if (history === undefined) return false
  return history.toolOutput.length > 0 || history.assistant.some((said) => said.length > SMALL_TALK_CHARS)
}

export function expectationOf(request: Request): Expectation {
  return { ...formOf(instructionText(request)), history: historyOf(request) }
}

const NAMES_A_CALL =
  /(?<!not |n't |never )\b(?:call|calling|invoke|use|using|via)\s(?:the\s)?[`"']?([\w-]{1,64})[`"']?(\s(?:tool|function))?/gi

/** Another engine may want its summary as the arguments of a call. Forbidding that call would break it. */
export function asksForToolCall(request: Request): boolean {
  const instruction = instructionText(request)
  if (formOf(instruction).kind === 'checkpoint') return false
  const offered = new Set(request.tools?.map(({ name }) => name))
  for (const [, name = '', saysTool] of instruction.matchAll(NAMES_A_CALL)) {
    if (!offered.has(name)) continue
    if (saysTool !== undefined || offered.size === 1) return true
  }
  return false
}
