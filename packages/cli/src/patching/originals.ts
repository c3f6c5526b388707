/**
 * The originals of patched files, kept inside each package so that they go when it is reinstalled. An original is
 * named for the patched content that it belongs to, so none is ever wrong, whenever a run was killed and whichever
 * release of the patches made that content.
 */
import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { namesIn } from '../install/packages.ts'

export interface SavedOriginal {
  /** From the package's folder. */
  file: string
  patchedFingerprint: string
  content: Buffer
}

export function fingerprint(content: Buffer): string {
  return createHash('sha256').update(content).digest('hex').slice(0, 16)
}

export function originalsDir(packageDir: string): string {
  return join(packageDir, '.dsh-tool-choice')
}

export function originalPath(packageDir: string, file: string, patched: Buffer): string {
  return join(originalsDir(packageDir), `${encodeURIComponent(file)}.${fingerprint(patched)}.orig`)
}

export function savedOriginals(packageDir: string): SavedOriginal[] {
  return namesIn(originalsDir(packageDir)).flatMap((name) => {
    const [, file, patchedFingerprint] = /^(.+)\.(\w+)\.orig$/.exec(name) ?? []
    if (!file || !patchedFingerprint) return []
    const content = readFileSync(join(originalsDir(packageDir), name))
    return { file: decodeURIComponent(file), patchedFingerprint, content }
  })
}
