/** What else in a profile stops dsh from starting, or gets in the shim's way. */
import { join } from 'node:path'
import { packageAt } from '../install/packages.ts'
import type { Inspection } from '../patching/inspect.ts'
import { type Composition, MISSING_BUNDLE } from './composition.ts'
import { type Finding, findingAt } from './findings.ts'
import { GATE_NAME } from './mounts.ts'
import { pluginCommand } from '../install/next-commands.ts'
import { inserterOf } from './rows.ts'
import { Expression } from './yaml-files.ts'

const GATE = 'dsh-compaction-tools-gate'
/** Later releases start, and keep the last row of an id. */
const REFUSES_REPEATED_IDS = /^0\.1\./

function repeatedRows({ dsh, repeatedIds, written }: Composition): Finding[] {
  return (REFUSES_REPEATED_IDS.test(dsh.version) ? repeatedIds : []).map((id) => {
    const place = written
      .findLast(({ isPatch, preset, fields }) => !isPatch && !preset && fields.id === id)
      ?.placeOf('id')
    const message = `Two rows have the id ${id}, so dsh will not start. Delete the one that you inserted.`
    return findingAt('problem', 'duplicate-row', place, message)
  })
}

function olderGates({ dsh, profile, rows, written }: Composition): Finding[] {
  return rows
    .filter(
      ({ id, name, disabled }) => (!disabled || disabled instanceof Expression) && GATE_NAME.test(`${id} ${name}`),
    )
    .map((row) => {
      const place = inserterOf(row, written)?.placeOf()
      const cost = `${GATE} removes the tools from every summary request, which loses the provider's cache.`
      const message = `${cost} Once the shim is loaded, ${place ? 'delete this row' : 'remove it'}.`
      const command = place ? undefined : pluginCommand(dsh, profile.name, 'remove', GATE)
      return { ...findingAt('warning', 'older-gate', place, message), command }
    })
}

/** A copy in the profile is loaded in place of dsh's own, and neither `patch` nor an upgrade reaches it. */
function staleCopies({ profile }: Composition, { dsh, targets }: Inspection): Finding[] {
  const declared = packageAt(profile.dir)?.manifest.dependencies ?? {}
  return [...new Set(targets.map(({ name }) => name))].flatMap((name) => {
    const copy = packageAt(join(profile.dir, 'node_modules', name))
    const own = targets.filter((target) => target.name === name)
    if (!copy || own.some(({ dir }) => dir === copy.dir)) return []
    const isDeclared = name in declared
    const fix = isDeclared ? 'Remove it.' : 'Remove the plugin that depends on it, or the folder if none does.'
    return {
      level: own.some(({ version }) => version === copy.version) ? 'warning' : 'problem',
      code: 'stale-copy',
      message: `${name} ${copy.version} at ${copy.dir} is loaded in place of dsh's own ${own[0]?.version}. ${fix}`,
      command: pluginCommand(dsh, profile.name, isDeclared ? 'remove' : 'why', name),
    }
  })
}

/** dsh starts without these. */
function leftOut({ dsh, profile, skippedBundles, brokenPresets }: Composition): Finding[] {
  return [
    ...skippedBundles.map((reason) => ({
      ...findingAt('warning', 'unreadable', undefined, `dsh skips the bundle ${reason}`),
      command: MISSING_BUNDLE.test(reason) ? pluginCommand(dsh, profile.name, 'install') : undefined,
    })),
    ...brokenPresets.map(({ place, message }) =>
      findingAt('warning', 'unreadable', place, `dsh cannot load this preset: ${message}`),
    ),
  ]
}

export function checkNeighbours(composition: Composition, inspection: Inspection): Finding[] {
  return [repeatedRows, olderGates, staleCopies, leftOut].flatMap((check) => check(composition, inspection))
}
