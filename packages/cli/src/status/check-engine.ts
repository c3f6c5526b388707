/** Settings for dsh's own compaction engine that never reach one. */
import { isDeepStrictEqual } from 'node:util'
import type { Composition } from './composition.ts'
import { type Finding, findingAt, ignoredSetting } from './findings.ts'
import type { Models } from './models.ts'
import { ENGINE } from './models-probe.ts'
import { isShared } from './profiles.ts'
import { pluginOf, setterOf, type WrittenRow } from './rows.ts'
import { fieldsOf } from './yaml-files.ts'

const TRIGGER_KEY = /^(?:thresholdRatio|headroomTokens|modelPolicies|retainRatio|retainTokens)$/

function refusals({ written }: Composition, { engines }: Models): Finding[] {
  return [...engines].flatMap(([row, settings]) => {
    if (typeof settings !== 'string') return []
    const message = `dsh's compaction refuses this config, and does not load: ${settings}. Correct or delete that key.`
    return findingAt('problem', 'engine-refused', setterOf(row, 'config', written)?.placeOf('config'), message)
  })
}

/** Each profile reads the home's file for itself, so a row is known across them by its file and its content. */
function isLiveIn(composition: Composition, row: WrittenRow): boolean {
  const same = composition.written.find(
    ({ file, fields }) => file === row.file && isDeepStrictEqual(fields, row.fields),
  )
  const plugin = same && pluginOf(same, composition)
  return plugin !== undefined && !plugin.disabled
}

function checkPatch(row: WrittenRow, composition: Composition, others: Composition[]): Finding[] {
  const beside = Object.keys(row.fields).find((key) => TRIGGER_KEY.test(key))
  if (beside) return [ignoredSetting(row.placeOf(beside), `Indent \`${beside}\` under \`config:\`.`)]
  if (!Object.keys(fieldsOf(row.fields.config)).some((key) => TRIGGER_KEY.test(key))) return []
  if ([composition, ...others].some((profile) => isLiveIn(profile, row))) return []

  const owner = pluginOf(row, composition)
  if (!owner) {
    const id = composition.rows.find(({ name, preset }) => name === ENGINE && !preset)?.id
    return id ? [ignoredSetting(row.placeOf('id'), `dsh skips this row. Give it \`id: ${id}\` and no \`name\`.`)] : []
  }
  if (owner.name !== ENGINE || composition.presets.length === 0) return []
  const text = 'This row is off here, where each preset has an engine of its own. Add `disabled: false` to it.'
  const finding = ignoredSetting(row.placeOf('config'), text)
  // It will serve headless, which dsh makes on first use.
  return [isShared(row.file, composition.profile) ? { ...finding, level: 'warning' } : finding]
}

export function checkEngine(composition: Composition, models: Models, others: Composition[]): Finding[] {
  const patches = composition.written.filter(({ isPatch }) => isPatch)
  return [...refusals(composition, models), ...patches.flatMap((row) => checkPatch(row, composition, others))]
}
