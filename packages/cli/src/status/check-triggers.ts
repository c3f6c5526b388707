/** Where each configured model's compaction starts, and the row to add where that is never or too early. */
import { policyFor, routeName } from '../../../shim/src/internal.ts'
import { type Composition, isDshsOwn } from './composition.ts'
import { type Finding, findingAt, type ModelStatus } from './findings.ts'
import type { Models } from './models.ts'
import { ENGINE, type EngineSettings } from './models-probe.ts'
import { leadingMount, mountsOf } from './mounts.ts'
import { patchFilesOf } from './profiles.ts'
import { inserterOf, type Row, writersOf } from './rows.ts'
import { isTimely, largestUsefulCap, type SizedModel, startBy, timelyPolicy } from './triggers.ts'
import { type Fields, fieldsOf, toYaml } from './yaml-files.ts'

const PRUNER = '@deepseek-ai/dsh-compaction-tool-result-pruner'

interface Engine {
  row: Row
  settings: EngineSettings
}

/** One model, in the sessions of one preset or of a profile that has none. */
interface Trigger {
  model: SizedModel
  preset: string | undefined
  /** The engine that starts first, or the sessions' own if none ever does. */
  engine: Engine
  dsh: number | undefined
  shim: number | undefined
}

function triggerOf(model: SizedModel, preset: string | undefined, engines: Engine[], hasShim: boolean): Trigger[] {
  const startOf = ({ settings }: Engine): number | undefined =>
    settings.auto ? startBy('dsh', policyFor(settings, model), model) : undefined
  const [own] = engines
  const [engine] = engines.toSorted((a, b) => (startOf(a) ?? Number.MAX_VALUE) - (startOf(b) ?? Number.MAX_VALUE))
  if (!own || !engine) return []
  const dsh = startOf(engine)
  const shim =
    hasShim && own.settings.auto && dsh === undefined
      ? startBy('shim', policyFor(own.settings, model), model)
      : undefined
  return [{ model, preset, engine, dsh, shim }]
}

/** An engine's `config` with a policy for each model added. The whole of it, since a row's `config` replaces the last. */
function configFor(row: Row, triggers: Trigger[]): Fields {
  const { auto: _auto, modelPolicies, ...config } = fieldsOf(row.config)
  const policies = (Array.isArray(modelPolicies) ? modelPolicies : []).map(fieldsOf)
  const added = new Map(triggers.map((trigger) => [routeName(trigger.model), trigger]))
  for (const { model, engine } of added.values()) {
    const policy = policyFor(engine.settings, model)
    if (isTimely(startBy('dsh', policy, model), model)) continue
    const index = policies.findIndex(({ provider, model: id }) => provider === model.provider && id === model.model)
    const [old] = index < 0 ? [] : policies.splice(index, 1)
    const change = timelyPolicy(policy, model)
    policies.push({
      provider: model.provider,
      model: model.model,
      ...old,
      ...change,
      ...(change.retainRatio && { retainTokens: undefined }),
    })
  }
  return policies.length > 0 ? { ...config, modelPolicies: policies } : config
}

function describe(triggers: Trigger[]): string {
  const routes = (keep: (trigger: Trigger) => boolean): string =>
    [...new Set(triggers.filter(keep).map(({ model }) => routeName(model)))].join(', ')
  const sentences: [string, string][] = [
    [routes(({ dsh, shim }) => !dsh && !shim), 'dsh never compacts % before the window is full.'],
    [routes(({ shim }) => !!shim), 'dsh would never compact %, so the shim starts it.'],
    [routes(({ dsh }) => !!dsh), 'dsh compacts % at under half of the window.'],
  ]
  const caps = triggers.flatMap(({ model, engine }) => {
    const policy = policyFor(engine.settings, model)
    if (isTimely(startBy('dsh', { ...policy, ...timelyPolicy(policy, model) }, model), model)) return []
    return `Its output cap leaves ${routeName(model)} no room: give that model \`maxTokens: ${largestUsefulCap(model)}\` too.`
  })
  const facts = sentences.flatMap(([list, sentence]) => (list ? sentence.replace('%', () => list) : []))
  return [...facts, ...new Set(caps)].join(' ')
}

/** The rows that make `row`, an engine of the host or of one of the user's own presets, start in good time. */
function advice(row: Row, triggers: Trigger[], composition: Composition): Finding {
  const { rows, written, profile } = composition
  const level = triggers.every(({ shim }) => shim) ? 'note' : 'warning'
  const code = triggers.some(({ dsh }) => dsh) ? 'compacts-early' : 'never-compacts'
  const config = configFor(row, triggers)
  const last = writersOf(row, written).at(-1)
  if (row.preset && last) {
    const message = `${describe(triggers)} For dsh to start in time, give this row of the preset this \`config\`:`
    return { ...findingAt(level, code, last.placeOf(), message), add: { file: last.file, yaml: toYaml({ config }) } }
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
 * is the one to set for a model that is never compacted. It cannot hold back a preset's engine that starts too early.
 */
function rowToSet({ engine: { row } }: Trigger, { rows, written }: Composition): Row {
  if (!row.preset || inserterOf(row, written)) return row
  return rows.find(({ name, preset }) => name === ENGINE && !preset) ?? row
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
      return triggerOf(model, preset, serving, !!(leadingMount(mounts, undefined) ?? leadingMount(mounts, preset)))
    }),
  )

  const untimely = triggers.filter(({ dsh, model }) => !isTimely(dsh, model))
  const findings = [...new Set(untimely.map((trigger) => rowToSet(trigger, composition)))].map((row) => {
    const served = untimely.filter((trigger) => rowToSet(trigger, composition) === row)
    return advice(row, served, composition)
  })
  const compacts = ({ name, disabled }: Row): boolean =>
    !disabled && (name === ENGINE || (!isDshsOwn(name) && /compact/i.test(name)))
  if (!composition.rows.some(compacts)) {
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
