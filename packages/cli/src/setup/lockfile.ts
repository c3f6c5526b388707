/**
 * The shim's entry in a profile's `pnpm-lock.yaml`. dsh undoes a refused install with `--frozen-lockfile`, so the
 * lockfile must agree with the manifest. pnpm 10 and 11 never add a link that they find already made.
 */
import { existsSync, readFileSync, realpathSync } from 'node:fs'
import { join, relative, sep } from 'node:path'
import { Document, parseAllDocuments } from 'yaml'
import { UserError } from '../errors.ts'
import { writeWhole } from './files.ts'
import { manifestOf, profileDir, SHIM } from './profiles.ts'
import { shimFolder } from './shim-folder.ts'

const LOCKED_SHIM = ['importers', '.', 'dependencies', SHIM]
/** The format of pnpm 9 to 12. */
const LOCKFILE_VERSION = '9.0'

export function specifierOf(path: string): string {
  return `link:${path.replaceAll(sep, '/')}`
}

function lockfileOf(home: string, profile: string): string {
  return join(profileDir(home, profile), 'pnpm-lock.yaml')
}

/** The project's own document is the last. A profile in which pnpm has never run has none. */
function documentsOf(home: string, profile: string): Document[] {
  const file = lockfileOf(home, profile)
  return existsSync(file) ? parseAllDocuments(readFileSync(file, 'utf8')) : []
}

async function writeDocuments(home: string, profile: string, documents: Document[]): Promise<void> {
  const file = lockfileOf(home, profile)
  if (documents.some(({ errors }) => errors.length > 0)) {
    throw new UserError(`${file} is not valid YAML. Repair it, or delete it and let pnpm write it again.`)
  }
  const texts = documents.map((document) => document.toString({ lineWidth: 0, flowCollectionPadding: false }))
  await writeWhole(file, texts.join(''))
}

/** Only pnpm can lock other packages, and a lockfile that lacks them is worse than none. */
function canStartLockfile(home: string, profile: string): boolean {
  const { dependencies, devDependencies } = manifestOf(home, profile) ?? {}
  return Object.keys({ ...dependencies, ...devDependencies }).every((name) => name === SHIM)
}

export function isLocked(home: string, profile: string): boolean {
  return documentsOf(home, profile).at(-1)?.hasIn(LOCKED_SHIM) ?? false
}

/**
 * Returns whether the lockfile had to change.
 * @param specifier The manifest's, for the link to the shim's folder.
 */
export async function lockShim(home: string, profile: string, specifier: string): Promise<boolean> {
  const documents = documentsOf(home, profile)
  if (documents.length === 0 && canStartLockfile(home, profile)) {
    documents.push(new Document({ lockfileVersion: LOCKFILE_VERSION }))
  }
  const project = documents.at(-1)
  if (!project || project.getIn([...LOCKED_SHIM, 'specifier']) === specifier) return false
  const version = specifierOf(relative(realpathSync(profileDir(home, profile)), realpathSync(shimFolder(home))))
  project.setIn(LOCKED_SHIM, { specifier, version })
  await writeDocuments(home, profile, documents)
  return true
}

export async function unlockShim(home: string, profile: string): Promise<void> {
  if (!isLocked(home, profile)) return
  const documents = documentsOf(home, profile)
  documents.at(-1)?.deleteIn(LOCKED_SHIM)
  await writeDocuments(home, profile, documents)
}
