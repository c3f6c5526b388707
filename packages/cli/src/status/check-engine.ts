/** Settings for dsh's own compaction engine that never reach one. */
import type { Composition } from './composition.ts'
import { type Finding, findingAt, ignoredSetting, misaddressed } from './findings.ts'
import type { Models } from './models.ts'
import { ENGINE } from './models-probe.ts'
import { isShared } from './profiles.ts'
import { type Row, setterOf, writersOf, type WrittenRow } from './rows.ts'
import { fieldsOf } from './yaml-files.ts'

const TRIGGER_KEY = /^(?:thresholdRatio|headroomTokens|modelPolicies|retainRatio|retainTokens)$/

function refusals({ written }: Composition, { engines }: Models): Finding[] {
  return [...engines].flatMap(([row, settings]) => {
    if (typeof settings !== 'string') return []
    const message = `dsh's compaction refuses this config, and does not load: ${settings}. Correct or delete that key.`
    return findingAt('problem', 'engine-refused', setterOf(row, 'config', written)?.placeOf('config'), message)
  })
}

function ownerOf(row: WrittenRow, { rows, written }: Composition): Row | undefined {
  // Each profile reads the home's file for itself.
  const same = written.find(
    ({ file, fields }) => file === row.file && JSON.stringify(fields) === JSON.stringify(row.fields),
  )
  return same && rows.find((candidate) => writersOf(candidate, written).includes(same))
}

function checkPatch(row: WrittenRow, composition: Composition, others: Composition[]): Finding[] {
  const owner = ownerOf(row, composition)
  const beside = Object.keys(row.fields).find((key) => TRIGGER_KEY.test(key))
  if (beside) return [ignoredSetting(row.placeOf(beside), `Indent \`${beside}\` under \`config:\`.`)]
  if (!Object.keys(fieldsOf(row.fields.config)).some((key) => TRIGGER_KEY.test(key))) return []
  const isLive = (profile: Composition): boolean => !(ownerOf(row, profile) ?? { disabled: true }).disabled
  if ([composition, ...others].some(isLive)) return []

  const id = composition.rows.find(({ name, preset }) => name === ENGINE && !preset)?.id
  if (!owner) return id ? [misaddressed(row.placeOf('id'), id)] : []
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
