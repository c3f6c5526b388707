/** What the shim's listener adds to a request that is not its business. */
import { Context } from '@deepseek-ai/cordis'
import { type GenerateOptions, LlmRuntime } from '@deepseek-ai/dsh-llm'
import * as shim from 'dsh-tool-choice'
import { cpuTimes, type Job } from './meters.ts'

const REQUESTS = 20_000

/** Microseconds for `ctx.llm.stream` to run its listeners and return the stream, which is never started. */
export async function measurePassThrough(samples: number): Promise<{ bare: number; withShim: number }> {
  const request: GenerateOptions = Object.freeze({ provider: 'local', model: 'stub', messages: [] })
  const jobOn = async (withShim: boolean): Promise<Job> => {
    const ctx = new Context()
    await ctx.plugin(LlmRuntime)
    if (withShim) await ctx.plugin(shim, {})
    const { llm } = ctx
    return { work: () => llm.stream(request), repeats: REQUESTS }
  }
  const { bare, withShim } = cpuTimes({ bare: await jobOn(false), withShim: await jobOn(true) }, samples)
  return { bare: bare * 1000, withShim: withShim * 1000 }
}
