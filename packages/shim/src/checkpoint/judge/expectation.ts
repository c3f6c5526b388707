/** Works out what a compaction request asked for. */
import { blocksOf, instructionOf, textOf } from '../../dsh/shapes.ts'
import type { Request } from '../../dsh/types.ts'
import { LINE_END } from './markdown.ts'

export interface SectionsExpectation {
  /** `checkpoint` is dsh's own instruction, whose sections are also known by their meaning. */
  kind: 'checkpoint' | 'sections'
  titles: readonly string[]
  /** The instruction's lines. A reply that repeats them has said nothing. */
  template?: readonly string[]
}

export type Expectation = SectionsExpectation | { kind: 'json' } | { kind: 'free-form' }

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
const ASKS_FOR_SECTIONS = /\b(?:sections?|structure|headings?|format|template)\b/i
const ASKS_FOR_JSON =
  /(?<!not |n't |never )\b(?:respond|reply|answer|output|return)\b(?:(?!\bnot?\b)[^.\n]){0,30}\bJSON\b/i

function instructionText(request: Request): string {
  const message = instructionOf(request)
  const text = message === undefined ? '' : textOf(blocksOf(message))
  if (text.length > MAX_INSTRUCTION_CHARS) return ''
  // An earlier checkpoint that the message quotes is material, not a template.
  return text.replace(/<compacted-summary>[^]*<\/compacted-summary>/, '')
}

export function expectationOf(request: Request): Expectation {
  const instruction = instructionText(request)
  const template = instruction.split(LINE_END)
  const titles = template.flatMap((line) => /^#{1,6} +(\S.*)/.exec(line)?.[1]?.trim() ?? [])
  const dshTitles = titles.filter((title) => DSH_CHECKPOINT.titles.includes(title))
  if (dshTitles.length >= DSH_CHECKPOINT.titles.length / 2) return { kind: 'checkpoint', titles, template }
  if (titles.length >= 2 && ASKS_FOR_SECTIONS.test(instruction)) return { kind: 'sections', titles, template }
  return { kind: ASKS_FOR_JSON.test(instruction) ? 'json' : 'free-form' }
}

const NAMES_A_CALL =
  /(?<!not |n't |never )\b(?:call|calling|invoke|use|using|via)\s(?:the\s)?[`"']?([\w-]{1,64})[`"']?(\s(?:tool|function))?/gi

/** Another engine may want its summary as the arguments of a call. Forbidding that call would break it. */
export function asksForToolCall(request: Request): boolean {
  if (expectationOf(request).kind === 'checkpoint') return false
  const offered = new Set(request.tools?.map(({ name }) => name))
  return Array.from(instructionText(request).matchAll(NAMES_A_CALL)).some(
    ([, name = '', saysTool]) => offered.has(name) && (saysTool !== undefined || offered.size === 1),
  )
}
