/** Commands that the user can paste into the shell from which they ran the CLI. */
import { join, relative, resolve, sep } from 'node:path'
import { findOnUsersPath, packageBehind } from './executables.ts'
import { type Dsh, dshBehind } from './locate.ts'
import { ancestors, packageContaining } from './packages.ts'
import { commandLine } from '../shell.ts'

const BIN = 'dsh-tool-choice'
/** What a git URL installs: the repository's root, with the CLI's package inside it. */
const ROOT_PACKAGE = 'dsh-tool-choice-monorepo'

/** A package script runs in its project's folder, wherever the user's shell is. */
function usersFolder(): string {
  return ('npm_command' in process.env && process.env.INIT_CWD) || process.cwd()
}

/** The shortest word for a command that `isOurs`: its name if it is on PATH, else its path in the user's project. */
function shortName(name: string, isOurs: (file: string) => boolean): string | undefined {
  const onPath = findOnUsersPath(name)
  if (onPath && isOurs(onPath)) return name
  const folder = usersFolder()
  const inProject = ancestors(folder)
    .map((dir) => join(dir, 'node_modules/.bin', name))
    .find(isOurs)
  if (inProject === undefined) return undefined
  const path = relative(folder, inProject)
  return path.startsWith('..') ? path : `.${sep}${path}`
}

/** The words that start this very copy of the CLI. */
function cliLauncher(): string[] {
  const cli = packageContaining(import.meta.dirname)
  if (!cli) return [BIN]
  const isOurs = (file: string): boolean => {
    const found = packageBehind(file, cli.name, ROOT_PACKAGE)
    return found !== undefined && [found.dir, join(found.dir, 'packages/cli')].includes(cli.dir)
  }
  const name = shortName(BIN, isOurs)
  return name ? [name] : ['node', join(cli.dir, 'dist/bin.js')]
}

function dshLauncher(dsh: Dsh): string[] {
  const name = shortName('dsh', (file) => dshBehind(file)?.dir === dsh.dir)
  if (name) return [name]
  return dsh.sealed ? dsh.command : ['node', ...dsh.command.slice(1)]
}

export function cliCommand(subcommand: string, dir: string | undefined, ...options: string[]): string {
  return commandLine([...cliLauncher(), subcommand, ...(dir === undefined ? [] : [resolve(dir)]), ...options])
}

export function pluginCommand(dsh: Dsh, profile: string, ...args: string[]): string {
  const withPnpm = findOnUsersPath('pnpm') ? [] : ['npx', '-y', '-p', 'pnpm', '--']
  return commandLine([...withPnpm, ...dshLauncher(dsh), 'plugin', '--profile', profile, ...args])
}
