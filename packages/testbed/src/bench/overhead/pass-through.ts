/** What the shim's listener adds to a request that is not its business. */
import { Context, type Plugin } from '@deepseek-ai/cordis'
import { type GenerateOptions, LlmRuntime } from '@deepseek-ai/dsh-llm'
import * as shim from 'dsh-tool-choice'
import { bestTimes, type Job } from './meters.ts'

/** Many short samples, so that some run uninterrupted. */
const SAMPLES = 1000
const REQUESTS_PER_SAMPLE = 20
const REQUEST: GenerateOptions = Object.freeze({ provider: 'local', model: 'stub', messages: [] })

function emptyListener(ctx: Context): void {
  ctx.on('llm/stream', (_, next) => next(), { global: true })
}

async function streamWith(...plugins: Plugin[]): Promise<Job> {
  const ctx = new Context()
  for (const plugin of [LlmRuntime, ...plugins]) await ctx.plugin(plugin)
  const { llm } = ctx
  return { work: () => llm.stream(REQUEST), repeats: REQUESTS_PER_SAMPLE }
}

/** Microseconds for `ctx.llm.stream` to run its listeners and return the stream, which is never started. */
export async function measurePassThrough(): Promise<Record<'bare' | 'empty' | 'shim', number>> {
  const jobs = { bare: await streamWith(), empty: await streamWith(emptyListener), shim: await streamWith(shim) }
  return bestTimes(jobs, SAMPLES, () => performance.now() * 1000)
}
