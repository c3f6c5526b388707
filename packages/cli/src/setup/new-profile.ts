/** Makes a profile that does not exist yet, from the template that only the user's own dsh has. */
import { existsSync, mkdtempSync, readFileSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import spawn from 'cross-spawn'
import { UserError } from '../errors.ts'
import { findOnPath } from '../install/executables.ts'
import { DSH, type Dsh, findDsh } from '../install/locate.ts'
import { namesIn } from '../install/packages.ts'
import { removePath, writeWhole } from './files.ts'
import { profileDir } from './profiles.ts'

export type Launcher = Pick<Dsh, 'command' | 'sealed'>

/** The manifest comes last: once it is there, dsh takes the profile for finished. */
const TEMPLATE_FILES = ['cordis.patch.yml', 'pnpm-workspace.yaml', 'package.json']

/** The dsh that `npx @deepseek-ai/dsh` fetched last. npx names its cache to the command that it runs. */
function dshInNpxCache(): Dsh | undefined {
  if (!process.env.npm_config_cache) return undefined
  const cache = join(process.env.npm_config_cache, '_npx')
  const copies = namesIn(cache).map((name) => join(cache, name, 'node_modules', DSH))
  const [newest] = copies.filter(existsSync).sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs)
  return newest === undefined ? undefined : findDsh(newest)
}

/** Returns the error where there is no dsh: the desktop app's users have none, and an update needs none. */
export function findLauncher(dir: string | undefined): Launcher | UserError {
  try {
    return findDsh(dir)
  } catch (error) {
    if (!(error instanceof UserError) || dir !== undefined) throw error
    // A wrapper that cannot be traced to its install can still be run.
    return findOnPath('dsh') ? { command: ['dsh'], sealed: false } : (dshInNpxCache() ?? error)
  }
}

/** dsh works in a scratch home, where a kill harms nothing. A file that the user already wrote stays. */
export async function makeProfile(home: string, profile: string, dsh: Launcher | UserError): Promise<void> {
  if (dsh instanceof UserError) throw dsh
  const scratch = mkdtempSync(join(tmpdir(), 'dsh-setup-'))
  try {
    // Any `dsh plugin` command first makes the profile. `pnpm root` then changes nothing, and may as well be missing.
    const [program, ...words] = [...dsh.command, 'plugin', '--profile', profile, 'root']
    const env = { ...process.env, DSH_HOME: scratch, DSH_TELEMETRY_DISABLED: '1' }
    const { stdout, stderr, error } = spawn.sync(program, words, { env, encoding: 'utf8' })
    const template = profileDir(scratch, profile)
    if (!existsSync(join(template, 'package.json'))) {
      throw new UserError(error?.message ?? `\`dsh plugin\` failed:\n${stdout}${stderr}`.trim())
    }
    for (const name of TEMPLATE_FILES.filter((name) => existsSync(join(template, name)))) {
      const file = join(profileDir(home, profile), name)
      if (!existsSync(file)) await writeWhole(file, readFileSync(join(template, name)))
    }
  } finally {
    await removePath(scratch)
  }
}
