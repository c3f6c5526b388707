/** Where each configured model's compaction starts, and the row to add where that is never or too early. */
import { isTimely, policyFor, routeName } from '../../../shim/src/internal.ts'
import { type Composition, isDshsOwn } from './composition.ts'
import { type Finding, findingAt, type ModelStatus } from './findings.ts'
import type { Models } from './models.ts'
import { ENGINE, type EngineSettings } from './models-probe.ts'
import { leadingMount, mountsOf } from './mounts.ts'
import { patchFilesOf } from './profiles.ts'
import { inserterOf, type Row, writersOf } from './rows.ts'
import { largestUsefulCap, type SizedModel, startBy, timelyPolicy } from './triggers.ts'
import { type Fields, fieldsOf, toYaml } from './yaml-files.ts'

const PRUNER = '@deepseek-ai/dsh-compaction-tool-result-pruner'

interface Engine {
  row: Row
  settings: EngineSettings
}

/** One model, in the sessions of one preset or of a profile that has none. */
interface ModelTrigger {
  model: SizedModel
  preset: string | undefined
  /** The engine that starts first, or the sessions' own if none ever does. */
  engine: Engine
  dsh: number | undefined
  shim: number | undefined
}

function triggerOf(model: SizedModel, preset: string | undefined, engines: Engine[], hasShim: boolean): ModelTrigger[] {
  const startOf = ({ settings }: Engine): number | undefined =>
    settings.auto ? startBy('dsh', policyFor(settings, model), model) : undefined
  const [own] = engines
  const [engine] = engines.toSorted((a, b) => (startOf(a) ?? Number.MAX_VALUE) - (startOf(b) ?? Number.MAX_VALUE))
  if (!own || !engine) return []
  const dsh = startOf(engine)
  const shimStarts = hasShim && own.settings.auto && dsh === undefined
  const shim = shimStarts ? startBy('shim', policyFor(own.settings, model), model) : undefined
  return [{ model, preset, engine, dsh, shim }]
}

/** An engine's `config` with a policy for each model added. The whole of it, since a row's `config` replaces the last. */
function configFor(row: Row, triggers: ModelTrigger[]): Fields {
  const { auto: _auto, modelPolicies, ...config } = fieldsOf(row.config)
  const policies = (Array.isArray(modelPolicies) ? modelPolicies : []).map(fieldsOf)
  const added = new Map(triggers.map((trigger) => [routeName(trigger.model), trigger]))
  for (const { model, engine } of added.values()) {
    const policy = policyFor(engine.settings, model)
    if (isTimely(startBy('dsh', policy, model), model.contextWindow)) continue
    const index = policies.findIndex(({ provider, model: id }) => provider === model.provider && id === model.model)
    const [old] = index < 0 ? [] : policies.splice(index, 1)
    const change = timelyPolicy(policy, model)
    const entry: Fields = { provider: model.provider, model: model.model, ...old, ...change }
    if (change.retainRatio) delete entry.retainTokens
    policies.push(entry)
  }
  return policies.length > 0 ? { ...config, modelPolicies: policies } : config
}

function describe(triggers: ModelTrigger[]): string {
  const routes = (keep: (trigger: ModelTrigger) => boolean): string =>
    [...new Set(triggers.filter(keep).map(({ model }) => routeName(model)))].join(', ')
  const never = routes(({ dsh, shim }) => !dsh && !shim)
  const byShim = routes(({ shim }) => !!shim)
  const early = routes(({ dsh }) => !!dsh)
  const facts: string[] = []
  if (never) facts.push(`dsh never compacts ${never} before the window is full.`)
  if (byShim) facts.push(`dsh would never compact ${byShim}, so the shim starts it.`)
  if (early) facts.push(`dsh compacts ${early} at under half of the window.`)
  const caps = triggers.flatMap(({ model, engine }) => {
    const policy = policyFor(engine.settings, model)
    if (isTimely(startBy('dsh', { ...policy, ...timelyPolicy(policy, model) }, model), model.contextWindow)) return []
    return `Its output cap leaves ${routeName(model)} no room: give that model \`maxTokens: ${largestUsefulCap(model)}\` too.`
  })
  return [...facts, ...new Set(caps)].join(' ')
}

/** The rows that make `row`, an engine of the host or of a preset, start in good time. */
function advice(row: Row, triggers: ModelTrigger[], composition: Composition): Finding {
  const { rows, written, profile } = composition
  const level = triggers.every(({ shim }) => shim) ? 'note' : 'warning'
  const code = triggers.some(({ dsh }) => dsh) ? 'compacts-early' : 'never-compacts'
  const config = configFor(row, triggers)
  const last = writersOf(row, written).at(-1)
  if (row.preset && last) {
    const message = `${describe(triggers)} For dsh to start in time, give this row of the preset this \`config\`:`
    return { ...findingAt(level, code, last.placeOf(), message), add: { file: last.file, yaml: toYaml({ config }) } }
  }
  if (row.preset) {
    const [file] = patchFilesOf(profile)
    const copy = `copy the row \`preset-${row.preset}\` from \`dsh --profile ${profile.name} --dump-config\` to the end of ${file}`
    const message = `${describe(triggers)} For dsh to start in time in a preset, ${copy}, and give the \`${row.id}\` inside it this \`config\`:`
    return { ...findingAt(level, code, undefined, message), add: { file, yaml: toYaml({ config }) } }
  }
  // The pruner is off wherever the host's engine is, and spares that engine many a summary.
  const pruners = row.disabled
    ? rows.filter(({ name, preset, disabled }) => name === PRUNER && !preset && disabled)
    : []
  const patches = [
    { id: row.id, disabled: row.disabled ? false : undefined, config },
    ...pruners.map(({ id }) => ({ id, disabled: false })),
  ]
  const file = last?.file ?? patchFilesOf(profile)[0]
  const message = `${describe(triggers)} For dsh to start in time, add this to the end of ${file}:`
  return { ...findingAt(level, code, undefined, message), add: { file, yaml: toYaml(patches) } }
}

/**
 * No patch reaches into a shipped preset, short of restating all of it. The host's engine serves every preset, so it
 * is the one to set for a model that is never compacted. It cannot hold back a preset's engine that starts too early,
 * so there the first shipped preset stands for all.
 */
function rowToSet({ engine: { row }, dsh }: ModelTrigger, { rows, written }: Composition): Row {
  if (!row.preset || inserterOf(row, written)) return row
  const isShipped = (other: Row): boolean => other.preset !== undefined && !inserterOf(other, written)
  return rows.find((other) => other.name === ENGINE && (dsh === undefined ? !other.preset : isShipped(other))) ?? row
}

/** dsh's own, or one of another author that sounds like one. */
function isEngine({ name, disabled }: Row): boolean {
  if (disabled) return false
  return isDshsOwn(name) ? name === ENGINE : /compact/i.test(name)
}

export function checkTriggers(
  composition: Composition,
  models: Models,
): { models: ModelStatus[]; findings: Finding[] } {
  const engines = [...models.engines].flatMap(([row, settings]) =>
    typeof settings === 'string' ? [] : { row, settings },
  )
  const sized = models.configured.filter((model): model is SizedModel => model.contextWindow !== undefined)
  const mounts = mountsOf(composition)
  const scopes = composition.presets.length > 0 ? composition.presets.map(({ name }) => name) : [undefined]
  const triggers = sized.flatMap((model) =>
    scopes.flatMap((preset) => {
      const serving = engines.filter(({ row }) => !row.preset || row.preset === preset).toReversed()
      const hasShim = [undefined, preset].some((scope) => leadingMount(mounts, scope))
      return triggerOf(model, preset, serving, hasShim)
    }),
  )

  const untimely = triggers.filter(({ dsh, model }) => !isTimely(dsh, model.contextWindow))
  const findings = [...new Set(untimely.map((trigger) => rowToSet(trigger, composition)))].map((row) => {
    const served = untimely.filter((trigger) => rowToSet(trigger, composition) === row)
    return advice(row, served, composition)
  })
  if (!composition.rows.some(isEngine)) {
    const message = 'This profile has no compaction engine, so a session ends when its window is full.'
    findings.push(findingAt('warning', 'never-compacts', undefined, message))
  }

  const statuses = new Map<string, ModelStatus>()
  for (const { model, preset, dsh, shim } of triggers) {
    const figures = {
      route: routeName(model),
      contextWindow: model.contextWindow,
      dshStartsAt: dsh ?? null,
      shimStartsAt: shim ?? null,
    }
    const key = JSON.stringify(figures)
    statuses.set(key, { ...figures, presets: [...(statuses.get(key)?.presets ?? []), ...(preset ? [preset] : [])] })
  }
  return { models: [...statuses.values()], findings }
}
