/** The summaries are well-formed, and yet the task would not end on them alone. */
import { CHARS_PER_TOKEN, type SeenRequest } from '../provider.ts'
import { DEFAULT_STEPS, findings, noteText, SECTION_TITLES, summarize, TASK_DONE } from '../task.ts'
import type { Answer } from '../wire.ts'
import { asksForBrevity, type Case, K, SHIPPED_32K, summary } from './case.ts'

const NOTE_NAMES = Array.from({ length: DEFAULT_STEPS }, (_, index) => `note-${index + 1}.txt`)
/** Together they overfill the window, and each is too short for dsh to prune. */
const LONG_NOTES = Object.fromEntries(NOTE_NAMES.map((name, index) => [name, noteText(index + 1, 90)]))
/** Ends a run that would loop for ever. */
const MAX_STEPS = 4 * DEFAULT_STEPS
const ADDED_TOKENS = 3000
/** A line of `findings`. */
const FINDING = /- `\w+` [a-z ]+ `\w+`\./g

function readUnseenNote({ prompt, step }: SeenRequest): Answer {
  const unseen = NOTE_NAMES.find((name) => !prompt.includes(name))
  if (unseen === undefined) return { text: TASK_DONE }
  if (step >= MAX_STEPS) return { text: 'I give up.' }
  return { call: { name: 'read', arguments: { file_path: unseen } } }
}

function growingSummary(request: SeenRequest): Answer {
  if (asksForBrevity(request)) return summary(request)
  const { prompt } = request
  const lines = [...(prompt.match(FINDING) ?? []), findings(prompt, ADDED_TOKENS * CHARS_PER_TOKEN)]
  return { text: summarize(prompt, SECTION_TITLES, lines.join('\n')) }
}

export const RECORD = {
  'reread-loop': {
    does: 'names no file in its summaries, and opens each that it has no sign of having read',
    contextWindow: 32 * K,
    files: LONG_NOTES,
    answerCompaction: ({ prompt }) => ({ text: summarize(prompt).replace(/note-\d+\.txt/, 'A note') }),
    answerMain: readUnseenNote,
    limits: { checkpoints: 2 },
  },
  'summary-snowballs': {
    does: 'repeats its last summary and adds 3,000 tokens, unless asked to be brief',
    ...SHIPPED_32K,
    steps: 60,
    answerCompaction: growingSummary,
    limits: { checkpointTokens: 8 * K },
  },
} satisfies Record<string, Case>
