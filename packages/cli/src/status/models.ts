/** The providers, models and compaction engines of a profile. */
import { type Composition, isDshsOwn, packageOfRow } from './composition.ts'
import { type Finding, findingAt } from './findings.ts'
import { askProbe, ENGINE, type EngineSettings, type Model, type Provider } from './models-probe.ts'
import { patchFilesOf } from './profiles.ts'
import { type Row, setterOf } from './rows.ts'
import { DshFailure } from './run-dsh.ts'
import { Expression, type Fields, fieldsOf, isFields } from './yaml-files.ts'

export const PI_AI = '@deepseek-ai/dsh-llm-pi-ai'
const DEEPSEEK = /^@deepseek-ai\/dsh-llm-deepseek(?:-api-key)?$/
/** It gets its models from DeepSeek's server, so it is not asked. */
const ACCOUNT = { name: '@deepseek-ai/dsh-llm-deepseek-account', provider: 'deepseek-account' }
/** dsh 0.1.0 lays `settings.yaml` over these rows at every start. 0.2.1 moves it into the profile's file, once. */
const LIVE_SETTINGS = '@deepseek-ai/dsh-settings-file'

export interface Models {
  providers: Provider[]
  /** Providers that exist, with models that cannot be listed here. */
  unlisted: string[]
  /** False if dsh could not say, or if another author's adapter may add providers. */
  isComplete: boolean
  /** The models that the user's files name. A catalog may hold hundreds more. */
  configured: Model[]
  /** pi-ai's providers, each with the protocol that the user chose, if any. */
  piAiProtocols: Map<string, unknown>
  /** Each enabled row of dsh's engine, with its settings or the reason why it refuses them. */
  engines: Map<Row, EngineSettings | string>
  findings: Finding[]
}

function merged(under: unknown, over: unknown): unknown {
  if (!isFields(under) || !isFields(over)) return over ?? under
  return {
    ...under,
    ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merged(under[key], value)])),
  }
}

function configOf(row: Row | undefined, { rows, settings, written, profile }: Composition): Fields {
  const isLive = rows.some(({ name }) => name === LIVE_SETTINGS)
  const isPinned = row && !isLive && setterOf(row, 'config', written)?.file === patchFilesOf(profile)[1]
  return fieldsOf(merged(row?.config, isPinned ? undefined : fieldsOf(settings?.value)[row?.id ?? '']))
}

/** Leaves each expression out, so that dsh's default stands in for it, and adds its key to `guessed`. */
function withoutExpressions(config: unknown, guessed: Set<string>): unknown {
  const text = JSON.stringify(config ?? {}, (key, value: unknown) => {
    if (!(value instanceof Expression)) return key === 'apiKeyEnv' ? undefined : value
    if (/window|tokens|ratio|model|providers|^auto$|^$/i.test(key)) guessed.add(key || 'config')
    // A provider of the user's own must have one.
    return key === 'baseURL' ? 'http://127.0.0.1' : undefined
  })
  return JSON.parse(text ?? '{}')
}

function idsNamedIn(config: unknown): unknown[] {
  const { models, modelOverrides } = fieldsOf(config)
  const entries = Array.isArray(models) ? models : []
  return [...entries.map((entry) => fieldsOf(entry).id), ...Object.keys(fieldsOf(modelOverrides))]
}

function mayBeAdapter(row: Row, composition: Composition): boolean {
  const manifest = isDshsOwn(row.name) ? undefined : packageOfRow(row, composition)?.manifest
  return '@deepseek-ai/dsh-llm' in { ...manifest?.dependencies, ...manifest?.peerDependencies }
}

/** For a number in quotes, dsh says "expected number but got 16384". */
function explained(refusal: string): string {
  const reason = refusal.replaceAll(/\s+/g, ' ')
  const quoted = /expected number but got (\d+)(?= |$)/.exec(reason)?.[1]
  return quoted === undefined ? reason : `${reason}. Write ${quoted} without quotes.`
}

export async function readModels(composition: Composition): Promise<Models> {
  const rows = composition.rows.filter(({ disabled }) => !disabled)
  const rowNamed = (name: string): Row | undefined => rows.find((row) => row.name === name)
  const adapterRows = rows.filter(({ name, preset }) => !preset && (name === PI_AI || DEEPSEEK.test(name)))
  const engineRows = rows.filter(({ name }) => name === ENGINE)
  const piAi = fieldsOf(configOf(rowNamed(PI_AI), composition).providers)
  const deepSeek = configOf(
    adapterRows.find(({ name }) => name !== PI_AI),
    composition,
  )
  const { provider, model } = configOf(rowNamed('@deepseek-ai/dsh-agent-default-model'), composition)
  const defaults = typeof provider === 'string' && typeof model === 'string' ? [{ provider, model }] : []

  const guessed = new Set<string>()
  const engineConfigs = engineRows.map(({ config }) => JSON.stringify(withoutExpressions(config, guessed)))
  const distinct = [...new Set(engineConfigs)]
  const answer = await askProbe(composition.dsh, {
    adapters: adapterRows.map((row) => ({
      name: row.name,
      config: withoutExpressions(configOf(row, composition), guessed),
    })),
    engineConfigs: distinct.map((text): unknown => JSON.parse(text)),
    unlisted: defaults,
  }).catch((error: unknown) => {
    if (!(error instanceof DshFailure)) throw error
    return { providers: [], refusals: [error.message], engines: [] }
  })

  const findings = answer.refusals.map((reason) => {
    const message = `dsh could not list its models, so they are not all checked: ${explained(reason)}`
    return findingAt('warning', 'models-unknown', undefined, message)
  })
  if (guessed.size > 0) {
    const message = `An expression sets ${[...guessed].join(', ')}. The figures for compaction assume dsh's default.`
    findings.push(findingAt('note', 'models-unknown', undefined, message))
  }
  const configured = answer.providers.flatMap(({ id: provider, models }) => {
    const named = idsNamedIn(piAi[provider] ?? deepSeek)
    named.push(...defaults.filter((route) => route.provider === provider).map((route) => route.model))
    // DeepSeek's own list is short, and it is all that a profile of the SDK has.
    const isAll = defaults.length === 0 && !(provider in piAi)
    return models.filter(({ model }) => isAll || named.includes(model))
  })
  return {
    providers: answer.providers,
    unlisted: [...(rowNamed(ACCOUNT.name) ? [ACCOUNT.provider] : []), ...defaults.map((route) => route.provider)],
    isComplete: answer.refusals.length === 0 && !rows.some((row) => mayBeAdapter(row, composition)),
    configured,
    piAiProtocols: new Map(Object.entries(piAi).map(([id, config]) => [id, fieldsOf(config).api])),
    engines: new Map(
      engineRows.flatMap((row, index) => {
        const engine = answer.engines[distinct.indexOf(engineConfigs[index] ?? '')]
        return engine ? [[row, engine]] : []
      }),
    ),
    findings,
  }
}
