/** Whether a profile's rows load the shim, and if not, what to do. */
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { parseConfig } from 'dsh-tool-choice'
import { messageOf } from '../errors.ts'
import type { Package } from '../install/packages.ts'
import type { Finding, ProfileStatus } from './findings.ts'
import { addShimCommand, SHIM } from './next-commands.ts'
import { packageOfRow, type PresetRows, type Profile } from './profiles.ts'
import { EXPRESSION, type Row } from './rows.ts'

export interface ShimCheck extends Pick<ProfileStatus, 'shim' | 'loadedBy'> {
  findings: Finding[]
}

function problem(shim: ShimCheck['shim'], message: string, command?: string): ShimCheck {
  return { shim, loadedBy: [], findings: [{ level: 'problem', code: `shim-${shim}`, message, command }] }
}

function hasExpression(value: unknown): boolean {
  return value === EXPRESSION || (typeof value === 'object' && Object.values(value ?? {}).some(hasExpression))
}

/** Why the shim would refuse a row's options, and so not load. */
function configError({ config, configuredIn }: Row): string | undefined {
  try {
    if (!hasExpression(config)) parseConfig(config)
    return undefined
  } catch (error) {
    return `The shim refuses its config in ${configuredIn}: ${messageOf(error).replace(`${SHIM}: `, '')}`
  }
}

export function checkShim(dsh: Package, profile: Profile, rows: Row[], presets: PresetRows[]): ShimCheck {
  const isInstalled = (row: Row, base = profile.dir): boolean => {
    const found = packageOfRow(row, profile, base)
    // A link to a checkout may not be built.
    return found?.name === SHIM && (row.name !== SHIM || existsSync(join(found.dir, 'dist/index.js')))
  }
  const isDangling = (row: Row): boolean =>
    row.name === SHIM ? !isInstalled(row) : String(row.name).includes(SHIM) && !packageOfRow(row, profile, profile.dir)
  const shimRows = rows.filter((row) => isInstalled(row) || isDangling(row))
  const enabled = shimRows.filter(({ disabled }) => !disabled)

  const dangling = enabled.find(isDangling)
  if (dangling) {
    const fix = 'Install the shim where that row looks for it, or delete the row.'
    return problem('broken', `A row in ${dangling.file} names ${dangling.name}, where there is no built shim. ${fix}`)
  }
  const refusal = enabled.map(configError).find(Boolean)
  if (refusal) return problem('broken', refusal)
  if (enabled.length > 0) return { shim: 'loaded', loadedBy: enabled.map(({ file }) => file), findings: [] }

  const [off] = shimRows
  if (off?.disabled === EXPRESSION) {
    return problem('unknown', `An expression in ${off.disabledIn} may disable the shim. Remove that \`disabled\` key.`)
  }
  const enable = off && `Remove \`disabled\` from its row, or its group, in ${off.disabledIn}.`
  const install = off ? undefined : addShimCommand(dsh, profile)
  const names = presets
    .filter(({ dir, rows }) => rows.some((row) => !row.disabled && isInstalled(row, dir)))
    .map(({ name }) => name)
  if (names.length > 0) {
    const message = `Only the preset ${names.join(', ')} loads the shim. Sessions on other presets are not protected.`
    return problem('preset-only', [message, enable].join(' ').trim(), install)
  }
  return off
    ? problem('disabled', `The shim is disabled. ${enable}`)
    : problem('absent', 'The shim is not loaded.', install)
}
