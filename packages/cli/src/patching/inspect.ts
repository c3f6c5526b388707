/** The patch state of a whole install. It changes nothing. */
import { type Dsh, loadedPackages } from '../install/locate.ts'
import type { Package } from '../install/packages.ts'
import { type FileState, inspectFiles, same } from './files.ts'
import { hasNativeToolChoice } from './native.ts'
import type { PatchSet } from './patch-sets.ts'

const LLM = '@deepseek-ai/dsh-llm'

/** `partial`: a run was cut short. `outdated`: it has another release of the patches. */
export type PatchState = 'patched' | 'stock' | 'partial' | 'outdated' | 'edited'

export interface InspectedPackage extends Package {
  state: PatchState
  files: FileState[]
}

export interface Inspection {
  dsh: Dsh
  support: 'verified' | 'unverified' | 'native' | 'sealed'
  verifiedVersions: string[]
  /** The one of those whose patches this dsh is held against. */
  patchVersion?: string
  targets: InspectedPackage[]
  /** Packages that the patches change and this dsh lacks. */
  missing: string[]
}

function stateOf(files: FileState[]): PatchState {
  if (files.some(({ current, original }) => current && !original)) return 'edited'
  if (files.every(({ current, original }) => !current || same(current, original))) return 'stock'
  if (files.every(({ current, patched }) => same(current, patched))) return 'patched'
  const isKnown = ({ current, original, patched }: FileState): boolean =>
    same(current, original) || same(current, patched)
  return files.every(isKnown) ? 'partial' : 'outdated'
}

function inspectAgainst(
  patches: PatchSet,
  loaded: Package[],
): Pick<Inspection, 'patchVersion' | 'targets' | 'missing'> {
  const targets = loaded
    .map((found) => ({ ...found, files: inspectFiles(found, patches) }))
    .filter(({ files }) => files.length > 0)
    .map((found) => ({ ...found, state: stateOf(found.files) }))
    .sort((a, b) => a.name.localeCompare(b.name, 'en'))
  const wanted = new Set(patches.edits.map(({ packageName }) => packageName))
  const missing = [...wanted].filter((name) => !loaded.some((found) => found.name === name))
  return { patchVersion: patches.version, targets, missing }
}

/** A dsh is held against the patches that were verified on most of its files, else those that fit best, newest first. */
export function inspect(dsh: Dsh, patchSets: PatchSet[]): Inspection {
  const verifiedVersions = patchSets.map(({ version }) => version)
  if (dsh.sealed) return { dsh, support: 'sealed', verifiedVersions, targets: [], missing: [] }
  const loaded = loadedPackages(dsh)
  const differing = (targets: InspectedPackage[]): number => filesOf(targets).filter(({ differs }) => differs).length
  const misfits = (targets: InspectedPackage[]): number => filesOf(targets).filter(({ patched }) => !patched).length
  const [best] = patchSets
    .map((patches) => inspectAgainst(patches, loaded))
    .sort((a, b) => differing(a.targets) - differing(b.targets) || misfits(a.targets) - misfits(b.targets))
  if (!best) throw new Error('this copy of the CLI has no patch files; reinstall it')

  const found = { dsh, verifiedVersions, ...best }
  if (best.missing.length === 0 && differing(best.targets) === 0) return { ...found, support: 'verified' }
  const isNative = best.targets.some(({ name, dir, files }) => name === LLM && hasNativeToolChoice(dir, files))
  return { ...found, support: isNative ? 'native' : 'unverified' }
}

export function filesOf(targets: InspectedPackage[]): FileState[] {
  return targets.flatMap(({ files }) => files)
}
