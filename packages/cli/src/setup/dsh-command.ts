/** Changes a profile's plugins through the user's own dsh, which has the templates, the locks and the checks. */
import { existsSync, statSync } from 'node:fs'
import { join } from 'node:path'
import spawn from 'cross-spawn'
import { UserError } from '../errors.ts'
import { findOnPath } from '../install/executables.ts'
import { DSH, type Dsh, findDsh } from '../install/locate.ts'
import { namesIn } from '../install/packages.ts'

export type Launcher = Pick<Dsh, 'command' | 'sealed'>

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

/** Runs `dsh plugin`, with a pnpm from npx if the user has none. Returns why it failed, if it did. */
export function runPluginCommand(dsh: Launcher | UserError, profile: string, args: string[]): string | undefined {
  if (dsh instanceof UserError) return dsh.message
  const start: Launcher['command'] = findOnPath('pnpm')
    ? dsh.command
    : ['npx', '-y', '-p', 'pnpm', '--', ...dsh.command]
  const [program, ...words] = [...start, 'plugin', '--profile', profile, ...args]
  const { status, stdout, stderr, error } = spawn.sync(program, words, { encoding: 'utf8' })
  return status === 0 ? undefined : (error?.message ?? `\`dsh plugin\` failed:\n${stdout}${stderr}`.trim())
}
