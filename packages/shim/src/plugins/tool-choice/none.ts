/** Sending `toolChoice: 'none'`, where detect.ts says that the route carries it. Elsewhere gate.ts stands in. */
import type { GenerateOptions } from '@deepseek-ai/dsh-llm'
import type { Request } from '../../session/types.ts'

/** As the patches declare it, so that code which sets it compiles on stock and patched dsh alike. */
declare module '@deepseek-ai/dsh-llm' {
  interface GenerateOptions {
    /** Whether the model may call `tools`. Where a route cannot carry `'none'`, the shim removes the tools. */
    toolChoice?: 'auto' | 'none'
  }
}

/** A request that forbids tool calls. */
export type NoToolCallOptions = GenerateOptions & { toolChoice: 'none' }

/** The tools stay, and with them the prefix that the provider has cached. */
export const withNone = (request: Request): Request => ({ ...request, toolChoice: 'none' })
