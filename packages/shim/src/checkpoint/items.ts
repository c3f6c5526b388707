/** The things that the record tells, in order. */
import type { Directive } from '../session/directives.ts'
import type { Turn } from '../session/entry.ts'
import type { Step } from './steps.ts'

/** Absent without a log. */
type InTurn = { turn?: Pick<Turn, 'ending'> | undefined }

export type RequestItem = { kind: 'request' } & Directive & InTurn
/** The assistant's last words in a turn, and the `seq` of their event. */
export type ReplyItem = { kind: 'reply'; text: string; seq?: number } & InTurn
export type StepItem = { kind: 'step' } & Step

export type Item = RequestItem | ReplyItem | StepItem

export const isRequest = (item: Item): item is RequestItem => item.kind === 'request'

/** The user's own words, or in a subagent its parent's. */
export const isFromUser = (item: Item): item is RequestItem => isRequest(item) && item.origin !== 'other'
