/** A real llama-server. It reads each prompt and writes as many tokens as the simulated reply has, in real time. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { type Slots, startLlamaServer } from '../prefill/llama-server.ts'
import { constructModel } from '../prefill/model.ts'
import { scratchFolder } from '../system.ts'
import type { Job, Server } from '../wait/job.ts'

interface Report {
  timings: { cache_n: number; prompt_n: number; prompt_ms: number; predicted_n: number }
  prompt_progress?: { cache: number; processed: number }
}

/** dsh sizes the session by the simulator's count, which is lower than the real one. */
const SLOT_TOKENS = 49_152
/** One word, over and over, up to the cap. */
const FILLER = { tool_choice: 'none', logit_bias: { ' the': 100 } }
/** So that a dropped request has its counts too. */
const REPORTS = { stream: true, timings_per_token: true, return_progress: true }

async function* generate(origin: string, job: Job): AsyncIterable<void> {
  const { body, usage } = job.exchange
  const request = {
    messages: body.messages,
    tools: body.tools,
    max_tokens: usage.completion_tokens,
    ...FILLER,
    ...REPORTS,
  }
  const options = { method: 'POST', body: JSON.stringify(request), signal: job.signal }
  const response = await fetch(`${origin}/v1/chat/completions`, options)
  if (!response.ok || response.body === null) throw new Error(`llama-server answered: ${await response.text()}`)
  let unread = ''
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const events = (unread + text).split('\n\n')
    unread = events.pop() ?? ''
    const event = events.findLast((line) => /"(?:timings|prompt_progress)"/.test(line))
    if (event === undefined) continue
    const { timings, prompt_progress: progress } = JSON.parse(event.slice('data: '.length)) as Report
    if (progress !== undefined) {
      job.tokens = { cached: progress.cache, prefilled: progress.processed - progress.cache, output: 0 }
      continue
    }
    job.prefillSeconds = timings.prompt_ms / 1000
    job.tokens = { cached: timings.cache_n, prefilled: timings.prompt_n, output: timings.predicted_n }
    yield
  }
}

export async function realServer(slots: Slots): Promise<Server> {
  using folder = scratchFolder()
  const modelPath = join(folder.path, 'constructed.gguf')
  writeFileSync(modelPath, constructModel().gguf)
  const llama = await startLlamaServer(modelPath, SLOT_TOKENS, slots)
  return { ...llama, speedUp: 1, hasQueue: true, work: (job) => generate(llama.origin, job) }
}
