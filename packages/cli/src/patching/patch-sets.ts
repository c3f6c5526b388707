/** The patch files that the CLI carries. A dsh version is verified when there are files named for it. */
import { readdirSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { type Effect, parsePatchFile } from 'patch-package/dist/patch/parse.js'

export interface Edit extends Effect {
  packageName: string
  /** From the package's folder. */
  file: string
}

export interface PatchSet {
  version: string
  /** In the order in which they apply. */
  edits: Edit[]
}

/** Newest version first. The build copies the patch files beside this module. */
export function readPatchSets(dir: string = join(import.meta.dirname, 'patches')): PatchSet[] {
  const sets = new Map<string, Edit[]>()
  // Without its extension, a main patch sorts before its add-ons, such as `+002+logit-bias`.
  const stems = readdirSync(dir).flatMap((name) => (name.endsWith('.patch') ? basename(name, '.patch') : []))
  for (const stem of stems.sort()) {
    const [scope, name, version = ''] = stem.split('+')
    const packageName = `${scope}/${name}`
    const prefix = `node_modules/${packageName}/`
    const edits = parsePatchFile(readFileSync(join(dir, `${stem}.patch`), 'utf8')).map((effect) => {
      if (effect.type !== 'patch' || !effect.path.startsWith(prefix)) {
        throw new Error(`${stem}.patch may only edit existing files of ${packageName}`)
      }
      return { ...effect, packageName, file: effect.path.slice(prefix.length) }
    })
    sets.set(version, [...(sets.get(version) ?? []), ...edits])
  }
  return [...sets]
    .map(([version, edits]) => ({ version, edits }))
    .sort((a, b) => b.version.localeCompare(a.version, 'en', { numeric: true }))
}
