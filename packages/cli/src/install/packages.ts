/** Packages on disk, found as Node finds them. */
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { codeOf, messageOf, UserError } from '../errors.ts'

export interface Manifest {
  name?: string
  version?: string
  dependencies?: Record<string, string>
  devDependencies?: Record<string, string>
  peerDependencies?: Record<string, string>
  dsh?: { bundle?: { patch?: string | string[] }; profile?: { bundles?: string[] } }
}

export interface Package {
  name: string
  version: string
  /** With symbolic links resolved. */
  dir: string
  manifest: Manifest
}

/** The names in a folder; none if it is missing. */
export function namesIn(dir: string): string[] {
  try {
    return readdirSync(dir).sort()
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return []
    throw error
  }
}

/** An absolute path, then each folder above it. */
export function ancestors(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...ancestors(dirname(path))]
}

export function packageAt(dir: string): Package | undefined {
  const file = join(dir, 'package.json')
  if (!existsSync(file)) return undefined
  try {
    const manifest = JSON.parse(readFileSync(file, 'utf8').trim()) as Manifest
    return { name: manifest.name ?? '', version: manifest.version ?? 'unknown', dir: realpathSync(dir), manifest }
  } catch (error) {
    throw new UserError(`Cannot read ${file}: ${messageOf(error)}. Repair or reinstall it.`)
  }
}

function firstPackage(dirs: string[]): Package | undefined {
  const dir = dirs.find((candidate) => existsSync(join(candidate, 'package.json')))
  return dir === undefined ? undefined : packageAt(dir)
}

/** The package that `import(name)` reaches from a file in `dir`. */
export function resolvePackage(name: string, dir: string): Package | undefined {
  return firstPackage(ancestors(dir).map((ancestor) => join(ancestor, 'node_modules', name)))
}

export function packageContaining(path: string): Package | undefined {
  return existsSync(path) ? firstPackage(ancestors(realpathSync(path))) : undefined
}
