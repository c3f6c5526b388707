/** Reads a stored checkpoint back into its parts. */
import type { Entry } from '../session/entry.ts'
import { unframed } from '../session/messages.ts'
import { readRecord } from './record.ts'

/** How a model-free checkpoint begins. Stored sessions hold it. */
export const MODEL_FREE_OPENING = 'No model wrote this checkpoint'
export const SUMMARY_LABEL = 'The last summary that a model wrote:'

/** How a restore begins. Stored sessions hold it. */
export const RESTORE_OPENING = 'Compaction lost part of this conversation.'

export const isRestore = ({ kind, text }: Entry): boolean => kind === 'context' && text.startsWith(RESTORE_OPENING)

export interface CheckpointParts {
  summary: string
  record: string | undefined
  modelFree: boolean
}

/** @param text - a checkpoint, with or without the frame that dsh puts around it. */
export function splitCheckpoint(text: string): CheckpointParts {
  const { before, record } = readRecord(unframed(text))
  return { summary: before, record, modelFree: before.startsWith(MODEL_FREE_OPENING) }
}
