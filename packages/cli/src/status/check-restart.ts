/** Whether a running dsh is older than something that it reads only when it starts. */
import { lstatSync } from 'node:fs'
import { join } from 'node:path'
import { pathOf } from '../patching/files.ts'
import { filesOf, type Inspection } from '../patching/inspect.ts'
import type { Composition } from './composition.ts'
import type { Finding } from './findings.ts'
import { mountsOf, shimOf } from './mounts.ts'
import { inserterOf, writersOf } from './rows.ts'
import { startsOf } from './running.ts'

/** In dsh 0.2.1 this row applies edits and new bundles to a running dsh. In 0.1.0 the launcher applies edits alone. */
const RELOADER = '@deepseek-ai/dsh-hmr'

interface Change {
  paths: string[]
  level: Finding['level']
  what: string
}

function changesFor(composition: Composition, { targets }: Inspection): Change[] {
  const { rows, written } = composition
  const reloader = rows.find(({ name }) => name === RELOADER)
  const takesEdits = reloader?.disabled !== true
  const mounts = mountsOf(composition).filter(({ disabled }) => !disabled)
  const installs = mounts.map((mount): Change => {
    // A folder's time is the install's. Package managers give files an older one.
    const paths = [join(shimOf(mount, composition)?.dir ?? '', 'dist')]
    if (!inserterOf(mount, written)) paths.push(join(composition.profile.dir, 'node_modules', mount.name))
    return takesEdits && (reloader || inserterOf(mount, written))
      ? {
          paths,
          level: 'warning',
          what: 'the shim was installed or updated. It loads a new plugin at once, but not an update',
        }
      : { paths, level: 'problem', what: 'the shim was installed or updated' }
  })
  const edited = takesEdits ? [] : mounts.flatMap((mount) => writersOf(mount, written)).map(({ file }) => file)
  return [
    {
      paths: edited,
      level: 'problem',
      what: "the file with the shim's row was edited, and this profile does not reload it",
    },
    ...installs,
    { paths: filesOf(targets).map(pathOf), level: 'warning', what: 'its packages were patched or changed' },
  ]
}

export function checkRestart(composition: Composition, inspection: Inspection): Finding[] {
  const changedAt = (path: string): number => lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0
  const changes = changesFor(composition, inspection)
  return startsOf(composition.profile).flatMap(({ at, pid }): Finding[] => {
    const change = changes.find(({ paths }) => paths.some((path) => changedAt(path) > at))
    if (!change) return []
    const message = pid
      ? `Restart dsh (process ${pid}): it started before ${change.what}.`
      : `Restart dsh if it is running: it last started before ${change.what}.`
    return [{ level: pid ? change.level : 'warning', code: 'restart-needed', message }]
  })
}
