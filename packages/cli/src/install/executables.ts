/** Commands on PATH, and the packages behind them. */
import { readFileSync, realpathSync, statSync } from 'node:fs'
import { delimiter, dirname, join, resolve } from 'node:path'
import which from 'which'
import { type Package, packageAt, packageContaining } from './packages.ts'

/** On Windows, pip's launcher is a program of about 100 KB with its script appended. */
const MAX_LAUNCHER_BYTES = 262_144

export function findOnPath(command: string, path: string | undefined = process.env.PATH): string | undefined {
  const file = which.sync(command, { path, nothrow: true })
  return file === null ? undefined : resolve(file)
}

/** Passes over the folders that a package script or `npx` adds to PATH, which the user's shell does not have. */
export function findOnUsersPath(command: string): string | undefined {
  const isAdded = (folder: string): boolean => 'npm_command' in process.env && /node_modules[/\\]\.bin$/.test(folder)
  const folders = process.env.PATH?.split(delimiter).filter((folder) => !isAdded(folder))
  return findOnPath(command, folders?.join(delimiter))
}

function sizeOfFile(path: string): number | undefined {
  try {
    const stats = statSync(path)
    return stats.isFile() ? stats.size : undefined
  } catch {
    return undefined
  }
}

/** The content of a file that is small enough to be a launcher. */
export function launcherText(path: string): string | undefined {
  return (sizeOfFile(path) ?? Infinity) > MAX_LAUNCHER_BYTES ? undefined : readFileSync(path, 'utf8')
}

/**
 * The package with one of `names` that an executable starts, if any. npm links to the package's script; pnpm, and npm on
 * Windows, write a shell script or a batch file that quotes its path, either in full or from the launcher's own folder.
 * A package that was installed under an alias has that name in the path, and its own in the manifest.
 */
export function packageBehind(executable: string, ...names: string[]): Package | undefined {
  if (sizeOfFile(executable) === undefined) return undefined
  const isNamed = (found: Package | undefined): boolean => found !== undefined && names.includes(found.name)
  const linked = packageContaining(executable)
  if (isNamed(linked)) return linked

  const folder = dirname(realpathSync(executable))
  const quotedPath = new RegExp(`["'](?:\\$basedir\\w*|%~?dp0%?)?([^"'\\n]*/(?:${names.join('|')}))/`, 'g')
  return [...(launcherText(executable) ?? '').replaceAll('\\', '/').matchAll(quotedPath)]
    .flatMap(([, path = '']) => [join(folder, path), resolve(folder, path)])
    .map(packageAt)
    .find(isNamed)
}
