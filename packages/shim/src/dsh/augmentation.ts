/** Declares `toolChoice` as the patches do, so that code which sets it compiles on stock and patched dsh alike. */
import type { GenerateOptions } from '@deepseek-ai/dsh-llm'

declare module '@deepseek-ai/dsh-llm' {
  interface GenerateOptions {
    /** Whether the model may call `tools`. Where a route cannot carry `'none'`, the shim removes the tools. */
    toolChoice?: 'auto' | 'none'
  }
}

/** A request that forbids tool calls. */
export type NoToolCallOptions = GenerateOptions & { toolChoice: 'none' }
