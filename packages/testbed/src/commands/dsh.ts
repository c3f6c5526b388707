/** `pnpm dsh ...`: the checkout's patched dsh with the shim, on the user's own home and provider. */
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { stringify } from 'yaml'
import { dshEntry } from '../dsh/installs.ts'
import { REPO_ROOT, SHIM_ENTRY } from '../paths.ts'

// An overlay lasts for one run, so the user's profiles stay as they are. Its id must differ from the bundle's.
const overlay = join(REPO_ROOT, 'node_modules/.cache/testbed/shim-overlay.yml')
mkdirSync(dirname(overlay), { recursive: true })
writeFileSync(overlay, stringify([{ insert: [{ id: 'tool-choice-checkout', name: SHIM_ENTRY }] }]))

const args = process.argv.slice(2)
if (args[0] !== 'plugin' && !args.includes('--dump-default-config')) {
  args.splice(args[0] === 'web' ? 1 : 0, 0, '--patch', overlay)
}

const entry = dshEntry(REPO_ROOT)
process.chdir(process.env.INIT_CWD ?? '.')
process.argv = [process.execPath, entry, ...args]
await import(pathToFileURL(entry).href)
