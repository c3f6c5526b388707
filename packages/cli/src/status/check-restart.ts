/** Whether a profile last started before a change that dsh reads only when it starts. */
import { lstatSync } from 'node:fs'
import { join } from 'node:path'
import { pathOf } from '../patching/files.ts'
import { filesOf, type Inspection } from '../patching/inspect.ts'
import type { Composition } from './composition.ts'
import type { Finding } from './findings.ts'
import { mountsOf, shimOf } from './mounts.ts'
import { inserterOf, writersOf } from './rows.ts'

/** dsh rewrites this file at every start. Nothing on disk says whether that dsh still runs. */
const START_STAMP = 'cordis.yml'
/** In dsh 0.2.1 this row applies edits to a running dsh. In 0.1.0 the launcher does. */
const RELOADER = '@deepseek-ai/dsh-hmr'

function changedAt(path: string): number {
  return lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0
}

function changeSince(time: number, composition: Composition, { targets }: Inspection): string | undefined {
  const { rows, written, profile } = composition
  const isNewer = (path: string): boolean => changedAt(path) > time
  const reloadsEdits = !rows.some(({ name, disabled }) => name === RELOADER && disabled === true)
  for (const mount of mountsOf(composition).filter(({ disabled }) => !disabled)) {
    if (!reloadsEdits && writersOf(mount, written).some(({ file }) => isNewer(file))) {
      return "the file with the shim's row was edited, and this profile does not reload it"
    }
    // A folder's time is the install's. Package managers give files an older one.
    const installed = [join(shimOf(mount, composition)?.dir ?? '', 'dist')]
    if (!inserterOf(mount, written)) installed.push(join(profile.dir, 'node_modules', mount.name))
    if (installed.some(isNewer)) return 'the shim was installed or updated'
  }
  return filesOf(targets).map(pathOf).some(isNewer) ? 'its packages were patched or changed' : undefined
}

export function checkRestart(composition: Composition, inspection: Inspection): Finding[] {
  const startedAt = changedAt(join(composition.profile.dir, START_STAMP))
  if (startedAt === 0) return []
  const change = changeSince(startedAt, composition, inspection)
  if (!change) return []
  const message = `Restart dsh if it is running: it last started before ${change}.`
  return [{ level: 'warning', code: 'restart-needed', message }]
}
