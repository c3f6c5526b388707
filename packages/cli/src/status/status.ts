/** Answers "am I protected?" for one install and one dsh home. */
import { dshHome } from '../dsh-home.ts'
import { UserError } from '../errors.ts'
import { findDsh, otherDshNote } from '../install/locate.ts'
import { inspect } from '../patching/inspect.ts'
import { readPatchSets } from '../patching/patch-sets.ts'
import { checkPatches } from './check-patches.ts'
import { checkProfile } from './check-profile.ts'
import type { Finding, Status } from './findings.ts'
import { existingProfiles, type Profile, profileNamed } from './profiles.ts'

/** dsh creates these on first use. */
const BUILT_IN_PROFILES = ['web', 'headless']
const URGENCY: Finding['level'][] = ['problem', 'warning', 'note']

function profilesToCheck(home: string, only: string | undefined): Profile[] {
  const existing = existingProfiles(home)
  if (only === undefined) return existing.length > 0 ? existing : [profileNamed(home, 'web')]
  const known = new Set([...existing.map(({ name }) => name), ...BUILT_IN_PROFILES])
  if (known.has(only)) return [profileNamed(home, only)]
  throw new UserError(`${home} has no profile "${only}". Choose one of: ${[...known].join(', ')}.`)
}

export function readStatus(dir: string | undefined, onlyProfile: string | undefined): Status {
  const dsh = findDsh(dir)
  const home = dshHome()
  const inspection = inspect(dsh, readPatchSets())
  const profiles = profilesToCheck(home, onlyProfile).map((profile) => checkProfile(inspection, profile))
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
