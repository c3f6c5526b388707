/** Sending `toolChoice: 'none'`, where detect.ts says that the route carries it. Elsewhere gate.ts stands in. */
import type { GenerateOptions } from '@deepseek-ai/dsh-llm'
import type { Message, Request, Route } from '../../session/types.ts'

/** As the patches declare it, so that code which sets it compiles on stock and patched dsh alike. */
declare module '@deepseek-ai/dsh-llm' {
  interface GenerateOptions {
    /** Whether the model may call `tools`. Where a route cannot carry `'none'`, the shim removes the tools. */
    toolChoice?: 'auto' | 'none'
  }
}

/** A request that forbids tool calls. */
export type NoToolCallOptions = GenerateOptions & { toolChoice: 'none' }

/** Providers and protocols whose cached prefix does not survive `none`; see docs/options.md. */
const LOSES_CACHE = /deepseek|anthropic|claude|sglang/i

/** The tools stay, and with them the prefix that the provider has cached. */
export const withNone = (request: Request): Request => ({ ...request, toolChoice: 'none' })

/** @param reply - one of the route's. pi-ai notes in each which API it spoke. */
export function noneLosesCache({ provider, model }: Route, reply: Message | undefined): boolean {
  const noted = reply?.source?.replayState as { response?: { api?: string } } | undefined
  return LOSES_CACHE.test(`${provider} ${model} ${noted?.response?.api ?? ''}`)
}
