/**
 * Asks dsh's adapters for their models and dsh's engine for its policy, so that neither their defaults nor pi-ai's
 * catalog are copied here. The probe runs in a scratch profile with none of the user's plugins, and sends no request.
 */
import type { Policy } from 'dsh-tool-choice'
import type { Dsh } from '../install/locate.ts'
import { runDsh } from './run-dsh.ts'

export const ENGINE = '@deepseek-ai/dsh-compaction-basic'

export interface ProbeQuestion {
  adapters: { name: string; config: unknown }[]
  engineConfigs: unknown[]
  /** Models to describe even if their provider does not list them. */
  unlisted: { provider: string; model: string }[]
}

export interface Model {
  id: string
  contextWindow?: number
  /** What dsh reserves for the reply to a main request. */
  outputCap?: number
}

export interface Provider {
  id: string
  models: Model[]
  /** It takes model ids that it does not list. */
  isOpen: boolean
}

export interface EngineSettings extends Policy {
  auto: boolean
  modelPolicies: (Policy & { provider: string; model: string })[]
}

export interface ProbeAnswer {
  providers: Provider[]
  /** Why an adapter refused its config. */
  refusals: string[]
  /** For each config, the settings with dsh's defaults, or why the engine refused it. */
  engines: (EngineSettings | string)[]
}

interface ProbeContext {
  plugin(plugin: unknown, config: unknown): PromiseLike<unknown>
  isolate(service: string): ProbeContext
  llm: {
    listProviders(): { id: string }[]
    listModels(provider: string): Promise<{ id: string }[]>
    resolveModelInfo(
      provider: string,
      model: string,
    ): Promise<{ context?: { contextWindow: number }; defaultMaxTokens?: number }>
  }
}

type Engine = new (ctx: ProbeContext, config: unknown) => { config: EngineSettings }

/** Runs inside dsh from its source text, so it may use nothing but its arguments. */
async function probe(ctx: ProbeContext, question: ProbeQuestion, Engine: Engine, adapters: unknown[]): Promise<void> {
  const answer: ProbeAnswer = { providers: [], refusals: [], engines: [] }
  for (const [index, { config }] of question.adapters.entries()) {
    await ctx.plugin(adapters[index], config).then(undefined, (error: Error) => answer.refusals.push(error.message))
  }
  for (const { id: provider } of ctx.llm.listProviders()) {
    const describe = (id: string): Promise<Model[]> =>
      ctx.llm.resolveModelInfo(provider, id).then(
        ({ context, defaultMaxTokens }) => [{ id, contextWindow: context?.contextWindow, outputCap: defaultMaxTokens }],
        () => [],
      )
    const ids = new Set((await ctx.llm.listModels(provider)).map(({ id }) => id))
    for (const route of question.unlisted) if (route.provider === provider) ids.add(route.model)
    const models = (await Promise.all(Array.from(ids, describe))).flat()
    answer.providers.push({ id: provider, models, isOpen: (await describe('no-such-model')).length > 0 })
  }
  for (const config of question.engineConfigs) {
    try {
      answer.engines.push(new Engine(ctx.isolate('compaction'), config).config)
    } catch (error) {
      answer.engines.push((error as Error).message)
    }
  }
  process.stdout.write(`\n${JSON.stringify(answer)}`, () => process.exit(0))
}

async function runProbe(dsh: Dsh, question: ProbeQuestion): Promise<ProbeAnswer> {
  const plugin = [
    `import Engine from '${ENGINE}'`,
    ...question.adapters.map(({ name }, index) => `import * as adapter${index} from ${JSON.stringify(name)}`),
    `const adapters = [${question.adapters.map((_, index) => `adapter${index}`).join()}]`,
    `export const inject = ['llm']`,
    `export function apply(ctx, question) { void (${probe})(ctx, question, Engine, adapters) }`,
  ]
  const rows = [{ name: '@deepseek-ai/dsh-llm' }, { name: './probe.mjs', config: question }]
  const files = {
    'package.json': '{}',
    'cordis.patch.yml': JSON.stringify([{ insert: rows }]),
    'probe.mjs': plugin.join('\n'),
  }
  // The DeepSeek adapter lists its models only once it has a key.
  const { stdout } = await runDsh(dsh, { profile: 'probe', files, args: [], env: { DEEPSEEK_API_KEY: 'unused' } })
  return JSON.parse(stdout.slice(stdout.lastIndexOf('\n'))) as ProbeAnswer
}

const answers = new Map<string, Promise<ProbeAnswer>>()

/** Profiles mostly share their models, and then share one run of dsh. */
export function askProbe(dsh: Dsh, question: ProbeQuestion): Promise<ProbeAnswer> {
  const key = JSON.stringify([dsh.dir, question])
  const answer = answers.get(key) ?? runProbe(dsh, question)
  answers.set(key, answer)
  return answer
}
