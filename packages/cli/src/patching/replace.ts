/**
 * The only code that changes an install. A file is replaced by renaming a finished one over it, which leaves hard
 * links to the old one alone and leaves no moment at which dsh could read half a file.
 */
import { randomUUID } from 'node:crypto'
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  renameSync,
  rmdirSync,
  type Stats,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { messageOf, UserError } from '../errors.ts'
import { namesIn } from '../install/packages.ts'
import { type FileState, pathOf, same } from './files.ts'
import { originalPath, originalsDir } from './originals.ts'
import { whyUnwritable } from './writable.ts'

export type KnownFile = Required<Pick<FileState, 'packageDir' | 'file' | 'current' | 'original'>>

export interface Replacement extends KnownFile {
  wanted: Buffer
}

export function isChange({ current, wanted }: Replacement): boolean {
  return !same(current, wanted)
}

export function assertWritable(replacements: Replacement[]): void {
  for (const change of replacements.filter(isChange)) {
    const paths = [change.packageDir, originalsDir(change.packageDir), dirname(pathOf(change)), pathOf(change)]
    const reason = paths.filter(existsSync).map(whyUnwritable).find(Boolean)
    if (reason) throw new UserError(`${reason} Nothing was changed.`)
  }
}

/** So that neither `sudo` nor a strict umask locks the install's users out. */
function copyPermissions(path: string, { mode, uid, gid }: Stats): void {
  if (process.getuid?.() === 0) chownSync(path, uid, gid)
  chmodSync(path, mode)
}

function writeAtomically(destination: string, content: Buffer, beside: KnownFile): void {
  const folder = originalsDir(beside.packageDir)
  if (mkdirSync(folder, { recursive: true })) copyPermissions(folder, statSync(beside.packageDir))
  // Its own name, because a run that was suspended for long no longer has the lock.
  const staged = join(folder, `staged-${randomUUID()}`)
  writeFileSync(staged, content, { flush: true })
  copyPermissions(staged, statSync(pathOf(beside)))
  renameSync(staged, destination)
}

function saveOriginal(file: KnownFile, content: Buffer): void {
  if (!same(content, file.original))
    writeAtomically(originalPath(file.packageDir, file.file, content), file.original, file)
}

/** Deletes whatever is not the original of a file as it now stands, such as what a killed run left. */
function tidy(files: KnownFile[]): void {
  const patched = files.filter(({ current, original }) => !same(current, original))
  const needed = patched.map(({ packageDir, file, current }) => originalPath(packageDir, file, current))
  for (const folder of new Set(files.map(({ packageDir }) => originalsDir(packageDir)))) {
    if (whyUnwritable(folder)) continue
    const paths = namesIn(folder).map((name) => join(folder, name))
    const unneeded = paths.filter((path) => !needed.includes(path))
    for (const path of unneeded) unlinkSync(path)
    if (unneeded.length === paths.length) rmdirSync(folder)
  }
}

/** Makes every change, or none. Pass the files that stay as they are too, so that their originals are kept. */
export function replaceFiles(replacements: Replacement[]): void {
  const changes = replacements.filter(isChange)
  const done: Replacement[] = []
  try {
    for (const change of changes) saveOriginal(change, change.wanted)
    for (const change of changes) {
      writeAtomically(pathOf(change), change.wanted, change)
      done.push(change)
    }
  } catch (error) {
    const cause = `Could not write to the install: ${messageOf(error)}.`
    try {
      for (const change of done.reverse()) writeAtomically(pathOf(change), change.current, change)
    } catch {
      throw new UserError(`${cause} Some files were changed, and dsh still runs. Fix that and run this again.`)
    }
    tidy(replacements)
    throw new UserError(`${cause} Nothing was changed. Fix that and run this again.`)
  }
  tidy(replacements.map((file) => ({ ...file, current: file.wanted })))
}
