/** Commands on PATH, and the packages behind them. */
import { readFileSync, realpathSync, statSync } from 'node:fs'
import { delimiter, dirname, join, resolve } from 'node:path'
import { type Package, packageAt, packageContaining } from './packages.ts'

const MAX_LAUNCHER_BYTES = 65_536

export function findOnPath(command: string, accept: (folder: string) => boolean = () => true): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => folder && accept(folder))
  return folders.map((folder) => resolve(folder, command)).find((file) => sizeOfFile(file) !== undefined)
}

function sizeOfFile(path: string): number | undefined {
  try {
    const stats = statSync(path)
    return stats.isFile() ? stats.size : undefined
  } catch {
    return undefined
  }
}

/**
 * The package called `name` that an executable starts, if any. npm links to the package's script; pnpm, and npm on
 * Windows, write a shell script that quotes its path, either in full or from the launcher's own folder.
 */
export function packageBehind(executable: string, name: string): Package | undefined {
  const size = sizeOfFile(executable)
  if (size === undefined) return undefined
  const linked = packageContaining(executable)
  if (linked?.name === name) return linked
  if (size > MAX_LAUNCHER_BYTES) return undefined

  const folder = dirname(realpathSync(executable))
  const quotedPath = new RegExp(`["'](?:\\$basedir\\w*)?([^"'\\n]*/${name})/`, 'g')
  return [...readFileSync(executable, 'utf8').matchAll(quotedPath)]
    .flatMap(([, path = '']) => [join(folder, path), resolve(folder, path)])
    .map(packageAt)
    .find((found) => found?.name === name)
}
