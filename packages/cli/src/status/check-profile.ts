/** Whether one profile is protected: it loads the shim, it starts, and nothing in it gets in the way. */
import { join } from 'node:path'
import { UserError } from '../errors.ts'
import { type Package, packageAt, packageContaining } from '../install/packages.ts'
import type { Inspection } from '../patching/inspect.ts'
import { checkShim, type ShimCheck } from './check-shim.ts'
import type { Finding, ProfileStatus } from './findings.ts'
import { pluginCommand } from './next-commands.ts'
import { MissingBundle, presetsOf, type Profile, rowsOfProfile } from './profiles.ts'
import { duplicateRows, EXPRESSION, pluginRows, type Row } from './rows.ts'

export interface ProfileCheck {
  status: ProfileStatus
  findings: Finding[]
}

const GATE = 'dsh-compaction-tools-gate'
/** The gate has had two names, and is often loaded by path. */
const GATE_ROW = /compaction-tools-gate|llm-compaction-shim/

function olderGates(dsh: Package, profile: Profile, rows: Row[]): Finding[] {
  const isOn = ({ disabled }: Row): boolean => !disabled || disabled === EXPRESSION
  return rows
    .filter((row) => isOn(row) && GATE_ROW.test(`${row.id} ${row.name}`))
    .map(({ file }) => {
      const isBundle = packageContaining(file)?.name === GATE
      const cost = `${GATE} removes the tools from every summary request, which loses the provider's cache.`
      return {
        level: 'warning',
        code: 'older-gate',
        message: `${cost} Once the shim is loaded, ${isBundle ? 'remove it' : `delete its row from ${file}`}.`,
        command: isBundle ? pluginCommand(dsh, profile, 'remove', GATE) : undefined,
      }
    })
}

/** A copy in the profile is loaded in place of dsh's own, and neither `patch` nor an upgrade reaches it. */
function staleCopies({ dsh, targets }: Inspection, profile: Profile): Finding[] {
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
      command: pluginCommand(dsh, profile, isDeclared ? 'remove' : 'why', name),
    }
  })
}

function checkComposition(inspection: Inspection, profile: Profile): ShimCheck {
  const tree = rowsOfProfile(profile, inspection.dsh)
  const rows = pluginRows(tree)
  const hasPresets = rows.some(({ name, disabled }) => name === '@deepseek-ai/dsh-agent-presets' && !disabled)
  const presets = hasPresets ? presetsOf(profile.home) : []
  const shim = checkShim(inspection.dsh, profile, rows, presets)
  const duplicates = duplicateRows(tree).map(({ id, file }): Finding => {
    const message = `Two rows have the id ${id}, so dsh will not start. Delete the one that ${file} inserts.`
    return { level: 'problem', code: 'duplicate-row', message }
  })
  const gates = olderGates(inspection.dsh, profile, [...rows, ...presets.flatMap((preset) => preset.rows)])
  return { ...shim, findings: [...shim.findings, ...duplicates, ...gates, ...staleCopies(inspection, profile)] }
}

export function checkProfile(inspection: Inspection, profile: Profile): ProfileCheck {
  let check: ShimCheck
  try {
    check = checkComposition(inspection, profile)
  } catch (error) {
    if (!(error instanceof UserError)) throw error
    const command = error instanceof MissingBundle ? pluginCommand(inspection.dsh, profile, 'install') : undefined
    const finding: Finding = { level: 'problem', code: 'unreadable', message: error.message, command }
    check = { shim: 'unknown', loadedBy: [], findings: [finding] }
  }
  const { shim, loadedBy, findings } = check
  return {
    status: { name: profile.name, protected: findings.every(({ level }) => level !== 'problem'), shim, loadedBy },
    findings: findings.map((finding) => ({ ...finding, profile: profile.name })),
  }
}
