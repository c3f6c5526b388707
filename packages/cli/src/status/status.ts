/** Answers "am I protected?" for one install and one dsh home. */
import { UserError } from '../errors.ts'
import { otherDshNote } from '../install/locate.ts'
import type { Inspection } from '../patching/inspect.ts'
import { profilesIn } from '../setup/profiles.ts'
import { checkPatches } from './check-patches.ts'
import { checkProfile, type Loaded, readProfile } from './check-profile.ts'
import type { Finding, Status } from './findings.ts'
import { cliCommand } from '../install/next-commands.ts'
import { profileNamed } from './profiles.ts'

const URGENCY: Finding['level'][] = ['problem', 'warning', 'note']
/** dsh's words for a profile that it neither finds nor has a template for. */
const NO_SUCH_PROFILE = /^profile .* does not exist|^invalid profile name/

export interface Question {
  home: string
  /** The folder that the user named, for the commands that are suggested. */
  dir?: string
  /** The one profile to report on. */
  only?: string
}

function profilesToCheck(existing: string[], only: string | undefined): string[] {
  if (only !== undefined) return [only]
  return existing.length > 0 ? existing : ['web']
}

export async function readStatus(inspection: Inspection, { home, dir, only }: Question): Promise<Status> {
  const { dsh } = inspection
  const existing = profilesIn(home)
  const wanted = profilesToCheck(existing, only)
  const readings = await Promise.all(
    [...new Set([...wanted, ...existing])].map(async (name) => {
      const profile = profileNamed(home, name)
      return { profile, reading: await readProfile(dsh, profile) }
    }),
  )

  const setupCommand = cliCommand('setup', dir, ...(only === undefined ? [] : ['--profile', only]))
  const loaded = readings.flatMap(({ reading }): Loaded[] => (reading instanceof UserError ? [] : [reading]))
  const profiles = readings.slice(0, wanted.length).map(({ profile, reading }) => {
    if (reading instanceof UserError && NO_SUCH_PROFILE.test(reading.message)) {
      const choices = [...new Set([...existing, 'web', 'headless'])].join(', ')
      throw new UserError(`${home} has no profile "${profile.name}". Choose one of: ${choices}.`)
    }
    const others = loaded.filter((other) => other !== reading)
    return checkProfile(profile, reading, { inspection, others, setupCommand })
  })

  const findings = [...profiles.flatMap((profile) => profile.findings), ...checkPatches(inspection, dir)]
  const message = otherDshNote(dsh, dir)
  if (message) findings.push({ level: 'note', code: 'other-dsh', message })
  findings.sort((a, b) => URGENCY.indexOf(a.level) - URGENCY.indexOf(b.level))
  return {
    protected: profiles.every(({ status }) => status.protected),
    dsh: { version: dsh.version, location: dsh.dir, support: inspection.support },
    packages: inspection.targets.map(({ name, version, dir: location, state }) => ({ name, version, location, state })),
    home,
    profiles: profiles.map(({ status }) => status),
    findings,
    next: [...new Set(findings.flatMap(({ command }) => command ?? []))],
  }
}
