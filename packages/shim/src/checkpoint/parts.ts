/** Reads a stored checkpoint back into its parts. */
import { unframed } from '../dsh/shapes.ts'
import type { Entry } from '../entry.ts'
import { judge } from './judge/index.ts'
import { readQuotations } from './quote.ts'
import { readRecord } from './record.ts'

/** How a model-free checkpoint begins. Stored sessions hold it. */
export const MODEL_FREE_OPENING = 'No model wrote this checkpoint'
export const SUMMARY_LABEL = 'The last summary that a model wrote:'

export interface CheckpointParts {
  /** All that stands before the record. */
  summary: string
  record: string | undefined
  /** The shim built it as a last resort. */
  modelFree: boolean
}

/** @param text - a checkpoint, with or without the frame that dsh puts around it. */
export function splitCheckpoint(text: string): CheckpointParts {
  const { before, record } = readRecord(unframed(text))
  return { summary: before, record, modelFree: before.startsWith(MODEL_FREE_OPENING) }
}

/** Which instruction a stored checkpoint answered is not known, so any form of summary will do. */
export function checkpointKind(text: string): 'summary' | 'model-free' | 'junk' {
  const { summary, modelFree } = splitCheckpoint(text)
  if (modelFree) return 'model-free'
  const reply = { content: [{ type: 'text', text: summary }] }
  return judge(reply).ok || judge(reply, { kind: 'free-form' }).ok ? 'summary' : 'junk'
}

/** The newest summary that a model wrote, and its place in `history`. */
export function lastGoodSummary(history: readonly Entry[]): { text: string; index: number } | undefined {
  const index = history.findLastIndex(({ kind, text }) => kind === 'checkpoint' && checkpointKind(text) === 'summary')
  if (index >= 0) return { text: splitCheckpoint(history[index]?.text ?? '').summary, index }
  // Where only the request can be read, a model-free checkpoint is all that is left of that summary.
  const carrier = history.findLastIndex(({ kind }) => kind === 'checkpoint')
  const { summary, modelFree } = splitCheckpoint(history[carrier]?.text ?? '')
  const carried = readQuotations(modelFree ? summary.split('\n') : []).quotations[0]
  return carried?.label === SUMMARY_LABEL ? { text: carried.text, index: carrier } : undefined
}
