/** Whether a profile's rows load the shim, and if not, what to do. */
import { join } from 'node:path'
import { dependsOnShim, listsBundle, SHIM } from '../setup/profiles.ts'
import type { Composition } from './composition.ts'
import { type Finding, findingAt, type ProfileStatus } from './findings.ts'
import { danglingRows, isOutdated, mountsOf, shimOf } from './mounts.ts'
import { PATCH_FILE } from './profiles.ts'
import { inserterOf, type Row, setterOf } from './rows.ts'
import { Expression, type Place } from './yaml-files.ts'

export interface ShimCheck extends Pick<ProfileStatus, 'shim' | 'loadedBy'> {
  findings: Finding[]
}

function problem(shim: ShimCheck['shim'], place: Place | undefined, message: string, command?: string): ShimCheck {
  return { shim, loadedBy: [], findings: [{ ...findingAt('problem', `shim-${shim}`, place, message), command }] }
}

function danglingProblem(row: Row, { written }: Composition): ShimCheck {
  const user = row.preset ? `The preset ${row.preset}` : 'A row'
  const fix = row.name.includes(SHIM)
    ? 'Install the shim where this row looks for it, or delete the row.'
    : `Give the row \`name: ${SHIM}\`, or delete it.`
  const message = `${user} names ${row.name || 'no plugin'}, where there is no built shim. ${fix}`
  return problem('broken', inserterOf(row, written)?.placeOf('name'), message)
}

function placeOfDisabled(row: Row, { written }: Composition): Place | undefined {
  const { disabledGroup, preset } = row
  const owner = disabledGroup ? { id: disabledGroup, name: 'cordis:group', preset } : row
  return setterOf(owner, 'disabled', written)?.placeOf('disabled')
}

function checkHost(composition: Composition, setupCommand: string): ShimCheck {
  const { profile, written } = composition
  const mounts = mountsOf(composition)
  const host = mounts.filter(({ preset }) => !preset)
  const loadedBy = host
    .filter(({ disabled }) => !disabled)
    .map((row) => inserterOf(row, written)?.file ?? join(shimOf(row, composition)?.dir ?? '', PATCH_FILE))
  if (loadedBy.length > 0) return { shim: 'loaded', loadedBy, findings: [] }

  const [off] = host
  const place = off && placeOfDisabled(off, composition)
  if (off?.disabled instanceof Expression) {
    return problem('unknown', place, 'An expression may disable the shim. Remove this `disabled` key.')
  }
  if (!off && dependsOnShim(profile.home, profile.name) && !listsBundle(profile.home, profile.name)) {
    const fix = `Switch it on in dsh's plugin page, or add "${SHIM}" to \`dsh.profile.bundles\` here.`
    return problem(
      'disabled',
      { file: join(profile.dir, 'package.json') },
      `The shim is installed, and switched off. ${fix}`,
    )
  }
  const presets = mounts.filter(({ disabled }) => !disabled).flatMap(({ preset }) => preset ?? [])
  const presetOnly = `Only the preset ${presets.join(', ')} loads the shim. Sessions on other presets are not protected.`
  if (off) {
    const fix = 'Remove this `disabled` key.'
    if (presets.length > 0) return problem('preset-only', place, `${presetOnly} ${fix}`)
    return problem('disabled', place, `The shim is disabled. ${fix}`)
  }
  if (presets.length > 0) return problem('preset-only', undefined, presetOnly, setupCommand)
  return problem('absent', undefined, 'The shim is not loaded, so a compaction can lose your task.', setupCommand)
}

export function checkShim(composition: Composition, setupCommand: string): ShimCheck {
  const dangling = danglingRows(composition)
  const findings = dangling.flatMap((row) => danglingProblem(row, composition).findings)
  if (dangling.some(({ preset }) => !preset)) return { shim: 'broken', loadedBy: [], findings }
  const old = mountsOf(composition)
    .map((row) => shimOf(row, composition))
    .find(isOutdated)
  if (old) {
    const message = `The shim at ${old.dir} is ${old.version}, older than this CLI's. What is said here is for the newer one.`
    findings.push({ level: 'warning', code: 'shim-outdated', message, command: setupCommand })
  }
  const host = checkHost(composition, setupCommand)
  return { ...host, findings: [...host.findings, ...findings] }
}
