/** Whether one profile is protected: it starts, it loads the shim, and every setting for the shim takes effect. */
import { UserError } from '../errors.ts'
import type { Dsh } from '../install/locate.ts'
import type { Inspection } from '../patching/inspect.ts'
import { checkEngine } from './check-engine.ts'
import { checkNeighbours } from './check-neighbours.ts'
import { type Banning, checkOptions } from './check-options.ts'
import { checkRestart } from './check-restart.ts'
import { checkSettings } from './check-settings.ts'
import { checkShim, type ShimCheck } from './check-shim.ts'
import { checkTriggers } from './check-triggers.ts'
import { type Composition, MISSING_BUNDLE, readComposition } from './composition.ts'
import { type Finding, findingAt, type ProfileStatus } from './findings.ts'
import { type Models, PI_AI, readModels } from './models.ts'
import { pluginCommand } from '../install/next-commands.ts'
import type { Profile } from './profiles.ts'
import { UnreadableFile } from './yaml-files.ts'

export interface Loaded {
  composition: Composition
  models: Models
}

/** A profile as dsh loads it, or why dsh would not. */
export type Reading = Loaded | UserError

export interface Surroundings {
  inspection: Inspection
  /** The home's other profiles. A setting in the home's own files may be meant for one of them. */
  others: Loaded[]
  setupCommand: string
}

type Check = ShimCheck & Pick<ProfileStatus, 'models'>

export async function readProfile(dsh: Dsh, profile: Profile): Promise<Reading> {
  try {
    const composition = await readComposition(dsh, profile)
    return { composition, models: await readModels(composition) }
  } catch (error) {
    if (error instanceof UserError) return error
    throw error
  }
}

function banningOn({ support, targets }: Inspection): Banning {
  if (targets.some(({ name, state }) => name === PI_AI && state === 'patched')) return 'sent'
  return support === 'verified' ? 'needs-patches' : 'impossible'
}

function checkLoaded({ composition, models }: Loaded, { inspection, others, setupCommand }: Surroundings): Check {
  const shim = checkShim(composition, setupCommand)
  const triggers = checkTriggers(composition, models)
  const otherCompositions = others.map((other) => other.composition)
  const findings = [
    ...shim.findings,
    ...checkSettings(composition, otherCompositions),
    ...checkEngine(composition, models, otherCompositions),
    ...checkOptions(composition, [models, ...others.map((other) => other.models)], banningOn(inspection)),
    ...checkNeighbours(composition, inspection),
    ...checkRestart(composition, inspection),
    ...models.findings,
    ...triggers.findings,
  ]
  return { ...shim, models: triggers.models, findings }
}

function checkUnreadable(profile: Profile, error: UserError, { inspection }: Surroundings): Check {
  const place = error instanceof UnreadableFile ? error.place : undefined
  const command = MISSING_BUNDLE.test(error.message)
    ? pluginCommand(inspection.dsh, profile.name, 'install')
    : undefined
  const finding = findingAt('problem', 'unreadable', place, `dsh will not start: ${error.message}`)
  return { shim: 'unknown', loadedBy: [], models: [], findings: [{ ...finding, command }] }
}

export function checkProfile(
  profile: Profile,
  reading: Reading,
  surroundings: Surroundings,
): { status: ProfileStatus; findings: Finding[] } {
  const { findings, ...facts } =
    reading instanceof UserError ? checkUnreadable(profile, reading, surroundings) : checkLoaded(reading, surroundings)
  return {
    status: { name: profile.name, protected: findings.every(({ level }) => level !== 'problem'), ...facts },
    findings: findings.map((finding) => ({ ...finding, profile: profile.name })),
  }
}
