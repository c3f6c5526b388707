/** What the patch state means for the user. The shim protects without the patches, so none of it is a problem. */
import type { Inspection } from '../patching/inspect.ts'
import { NATIVE_NOTE, REINSTALL, SHIM_COVERS, unverifiedNote } from '../patching/wording.ts'
import { whyUnwritable } from '../patching/writable.ts'
import type { Finding } from './findings.ts'
import { cliCommand } from '../install/next-commands.ts'

export function checkPatches(inspection: Inspection, dir: string | undefined): Finding[] {
  const { support, targets } = inspection
  if (support === 'sealed') {
    return [
      {
        level: 'note',
        code: 'sealed',
        message: 'This dsh is a sealed executable, which takes no patches. The shim is enough.',
      },
    ]
  }
  if (support === 'native') return [{ level: 'note', code: 'native', message: NATIVE_NOTE }]
  if (support === 'unverified') {
    const message = `${unverifiedNote(inspection)} ${SHIM_COVERS}`
    return [{ level: 'note', code: 'unverified', message }]
  }

  const edited = targets.filter(({ state }) => state === 'edited').map(({ name }) => name)
  if (edited.length > 0) {
    const message = `Local edits to ${edited.join(', ')} keep the patches from being applied or removed. ${REINSTALL}`
    return [{ level: 'warning', code: 'edited', message }]
  }
  const pending = targets.filter(({ state }) => state !== 'patched')
  if (pending.length === 0) return []

  const obstacle = pending.map((target) => whyUnwritable(target.dir)).find(Boolean)
  const [code, message] = pending.some(({ state }) => state === 'outdated')
    ? ['outdated', 'This dsh has another release of the patches than this CLI.']
    : ['unpatched', "This dsh lacks optional patches, so a summary can miss the provider's cache."]
  if (obstacle) return [{ level: 'warning', code, message: `${message} ${obstacle}` }]
  return [{ level: 'warning', code, message, command: cliCommand('patch', dir) }]
}
