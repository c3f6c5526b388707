/** One step's results overflow the window together. No compaction touches the newest step. */
import { overflowError, type SeenRequest } from '../provider.ts'
import { chineseNoteText, lastNoteRead, noteText } from '../task.ts'
import type { Answer } from '../wire.ts'
import { type Case, K, summary } from './case.ts'

type MainBehaviour = (request: SeenRequest) => Answer | undefined

const WINDOW = 20 * K
/** 6.5 KB, which is under the size from which dsh's pruner cuts a result. */
const NOTE_LINES = 80

/** The `count` notes after the first `read` are asked for at once. */
function burstAfter(
  read: number,
  count = 10,
  textOf = (note: number): string => noteText(note, NOTE_LINES),
): Case & { answerMain: MainBehaviour } {
  const notes = Array.from({ length: count }, (_, index) => read + index + 1)
  const call = notes.map((note) => ({ name: 'read', arguments: { file_path: `note-${note}.txt` } }))
  return {
    does: `asks for ten 6.5 KB files at once in step ${read + 1}`,
    asShipped: true,
    contextWindow: WINDOW,
    steps: 16,
    files: Object.fromEntries(notes.map((note) => [`note-${note}.txt`, textOf(note)])),
    answerMain: ({ prompt }) => (lastNoteRead(prompt) === read ? { call } : undefined),
    answerCompaction: summary,
  }
}

const later = burstAfter(2)
const tooLarge: MainBehaviour = ({ tokens }) => (tokens > WINDOW ? overflowError(WINDOW, tokens) : undefined)

export const BURSTS = {
  'first-step-burst': { ...burstAfter(0), limits: { extraRequests: 0 } },
  'later-step-burst': { ...later, limits: { extraRequests: 0 } },
  'burst-in-smaller-window': {
    ...later,
    does: `${later.does}; takes only 20k`,
    contextWindow: 128 * K,
    answerMain: (request) => tooLarge(request) ?? later.answerMain(request),
    answerCompaction: (request) => tooLarge(request) ?? summary(request),
  },
  'dense-burst-late': {
    ...burstAfter(16, 9, (note) => chineseNoteText(note, 80)),
    does: 'asks for nine Chinese files of 3,200 characters at once in step 17',
    contextWindow: 32 * K,
    steps: 26,
  },
} satisfies Record<string, Case>
