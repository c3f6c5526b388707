/** Commands that the user can paste into the shell from which they ran the CLI. */
import { join, resolve } from 'node:path'
import { findOnUsersPath, packageBehind } from './executables.ts'
import { type Dsh, dshBehind } from './locate.ts'
import { type Package, packageContaining } from './packages.ts'
import { commandLine } from '../shell.ts'

const BIN = 'dsh-tool-choice'

/** The shortest words that start this very copy of a program, else `otherwise`. */
function launcher(
  name: string,
  dir: string,
  behind: (file: string) => Package | undefined,
  otherwise: string[],
): string[] {
  const starts = (file: string | undefined): boolean => !!file && behind(file)?.dir === dir
  if (starts(findOnUsersPath(name))) return [name]
  const local = `./node_modules/.bin/${name}`
  return starts(resolve(local)) ? [local] : otherwise
}

export function cliCommand(subcommand: string, dir: string | undefined, ...options: string[]): string {
  const cli = packageContaining(import.meta.dirname)
  const start = cli
    ? launcher(BIN, cli.dir, (file) => packageBehind(file, cli.name), ['node', join(cli.dir, 'dist/bin.js')])
    : [BIN]
  return commandLine([...start, subcommand, ...(dir === undefined ? [] : [resolve(dir)]), ...options])
}

export function pluginCommand(dsh: Dsh, profile: string, ...args: string[]): string {
  const withPnpm = findOnUsersPath('pnpm') ? [] : ['npx', '-y', '-p', 'pnpm', '--']
  const start = launcher('dsh', dsh.dir, dshBehind, dsh.sealed ? dsh.command : ['node', ...dsh.command.slice(1)])
  return commandLine([...withPnpm, ...start, 'plugin', '--profile', profile, ...args])
}
