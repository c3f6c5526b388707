/**
 * Asks dsh's adapters for their models and dsh's engine for its policy, so that neither their defaults nor pi-ai's
 * catalog are copied here. The probe sends no request.
 */
import type { EnginePolicy, Route } from '../../../shim/src/internal.ts'
import type { Dsh } from '../install/locate.ts'
import { askPlugin } from './run-dsh.ts'

export const ENGINE = '@deepseek-ai/dsh-compaction-basic'

export interface ProbeQuestion {
  adapters: { name: string; config: unknown }[]
  engineConfigs: unknown[]
  /** Models to describe even if their provider does not list them. */
  unlisted: Route[]
}

export interface Model extends Route {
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

export interface EngineSettings extends EnginePolicy {
  auto: boolean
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

type EngineClass = new (ctx: ProbeContext, config: unknown) => { config: EngineSettings }

/** Runs inside dsh from its source text, so it may use nothing but its arguments. */
async function probe(
  ctx: ProbeContext,
  question: ProbeQuestion,
  EngineClass: EngineClass,
  adapters: unknown[],
): Promise<ProbeAnswer> {
  const answer: ProbeAnswer = { providers: [], refusals: [], engines: [] }
  for (const [index, { config }] of question.adapters.entries()) {
    await ctx.plugin(adapters[index], config).then(undefined, (error: Error) => answer.refusals.push(error.message))
  }
  for (const { id: provider } of ctx.llm.listProviders()) {
    const describe = (model: string): Promise<Model[]> =>
      ctx.llm.resolveModelInfo(provider, model).then(
        ({ context, defaultMaxTokens }) => [
          { provider, model, contextWindow: context?.contextWindow, outputCap: defaultMaxTokens },
        ],
        () => [],
      )
    const ids = new Set((await ctx.llm.listModels(provider)).map(({ id }) => id))
    for (const route of question.unlisted) if (route.provider === provider) ids.add(route.model)
    const models = (await Promise.all(Array.from(ids, describe))).flat()
    answer.providers.push({ id: provider, models, isOpen: (await describe('no-such-model')).length > 0 })
  }
  for (const config of question.engineConfigs) {
    try {
      answer.engines.push(new EngineClass(ctx.isolate('compaction'), config).config)
    } catch (error) {
      answer.engines.push((error as Error).message)
    }
  }
  return answer
}

export function askProbe(dsh: Dsh, question: ProbeQuestion): Promise<ProbeAnswer> {
  const adapters = question.adapters.map((_, index) => `adapter${index}`)
  const source = [
    `import EngineClass from '${ENGINE}'`,
    ...question.adapters.map(({ name }, index) => `import * as ${adapters[index]} from ${JSON.stringify(name)}`),
    `const ask = (ctx) => (${probe})(ctx, ${JSON.stringify(question)}, EngineClass, [${adapters}])`,
  ]
  return askPlugin(dsh, source.join('\n'))
}
