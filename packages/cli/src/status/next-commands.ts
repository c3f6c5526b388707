/** Commands that the user can paste into the shell from which they ran `status`. */
import { existsSync } from 'node:fs'
import { dirname, isAbsolute, join, resolve } from 'node:path'
import { commandLine, findOnUsersPath, packageBehind } from '../install/executables.ts'
import { ancestors, type Package, packageAt, packageContaining } from '../install/packages.ts'
import { existingProfiles, type Profile } from './profiles.ts'

export const SHIM = 'dsh-tool-choice'
const CLI = 'dsh-tool-choice-cli'
const SHIM_TARBALL = `${SHIM}.tgz`

/** The shortest words that start this very copy of a package. */
function launcher(command: string, owner: Package, script: string): string[] {
  const starts = (file: string | undefined): boolean => !!file && packageBehind(file, owner.name)?.dir === owner.dir
  if (starts(findOnUsersPath(command))) return [command]
  const local = `./node_modules/.bin/${command}`
  return starts(resolve(local)) ? [local] : ['node', join(owner.dir, script)]
}

export function cliCommand(subcommand: string, dir: string | undefined): string {
  const cli = packageContaining(import.meta.dirname)
  const start = cli ? launcher(SHIM, cli, 'dist/bin.js') : [SHIM]
  return commandLine([...start, subcommand, ...(dir === undefined ? [] : [resolve(dir)])])
}

export function pluginCommand(dsh: Package, profile: Profile, ...args: string[]): string {
  const withPnpm = findOnUsersPath('pnpm') ? [] : ['npx', '-y', '-p', 'pnpm', '--']
  return commandLine([...withPnpm, ...launcher('dsh', dsh, 'lib/bin.js'), 'plugin', '--profile', profile.name, ...args])
}

/** Where the shim may be, given where the project in `dir` got the shim or the CLI. */
function sourcesKnownTo(dir: string): string[] {
  const manifest = packageAt(dir)?.manifest
  const specs = { ...manifest?.dependencies, ...manifest?.devDependencies }
  return [specs[SHIM], specs[CLI]].flatMap((spec = '') => {
    if (spec.includes('path:/packages/')) return spec.replace('path:/packages/cli', 'path:/packages/shim')
    if (!spec.startsWith('file:')) return []
    const file = resolve(dir, spec.slice('file:'.length))
    return join(dirname(file), SHIM_TARBALL)
  })
}

/** The shim is not on npm, so look for it near whatever the user has installed. A placeholder if it is nowhere. */
function shimSource(home: string): string {
  const nearby = [process.cwd(), import.meta.dirname].flatMap(ancestors)
  const candidates = [
    ...[...nearby, ...existingProfiles(home).map(({ dir }) => dir)].flatMap(sourcesKnownTo),
    ...nearby.flatMap((dir) => ['.', 'tarballs', `${SHIM}/tarballs`].map((folder) => join(dir, folder, SHIM_TARBALL))),
  ]
  return candidates.find((source) => !isAbsolute(source) || existsSync(source)) ?? `/path/to/tarballs/${SHIM_TARBALL}`
}

export function addShimCommand(dsh: Package, profile: Profile): string {
  const source = shimSource(profile.home)
  // From a git URL the shim has to be built, which pnpm does only when allowed.
  const permission = isAbsolute(source) ? [] : [`--allow-build=${SHIM}@${source.split('#')[0]}`]
  return pluginCommand(dsh, profile, 'add', ...permission, source)
}
