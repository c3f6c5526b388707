/** A conversation as the shim sees it, whichever dsh release holds it. */
import type { Block } from './dsh/types.ts'

export interface Entry {
  /** `user` is the user's own words; `context` is whatever dsh or a plugin said in the user's role. */
  kind: 'user' | 'context' | 'checkpoint' | 'assistant' | 'call' | 'result'
  /** Of a call, its arguments. */
  text: string
  /** Images, files and blocks of unknown types. */
  attachments: Block[]
  /** Pairs a call with its result. */
  callId?: string | undefined
  /** Of a call. */
  tool?: string | undefined
  /** Of a result. */
  isError?: boolean | undefined
}
