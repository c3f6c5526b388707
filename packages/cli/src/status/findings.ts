/** What `status` reports. Its JSON is these types, and `docs/cli.md` describes them. */
import type { Inspection, PatchState } from '../patching/inspect.ts'
import { nameOf, type Place } from './yaml-files.ts'

/** Its `file` and `line`, if it has them, are the line to change. */
export interface Finding extends Partial<Place> {
  /** A problem means that the user is not protected as they meant to be. A warning costs less, such as the cache. */
  level: 'problem' | 'warning' | 'note'
  code: string
  profile?: string
  message: string
  /** Absent where the fix is an edit, which the message describes. */
  command?: string
  /** What the message says to add. */
  add?: { file: string; yaml: string }
}

/** Where compaction starts, in tokens. Null for never. */
export interface ModelStatus {
  route: string
  /** The presets for which this holds. Empty in a profile that has none. */
  presets: string[]
  contextWindow: number
  dshStartsAt: number | null
  shimStartsAt: number | null
}

export interface ProfileStatus {
  name: string
  protected: boolean
  /** `unknown`: the profile could not be read, or an expression decides. */
  shim: 'loaded' | 'absent' | 'disabled' | 'preset-only' | 'broken' | 'unknown'
  /** The files whose rows load the shim. */
  loadedBy: string[]
  models: ModelStatus[]
}

export interface Status {
  protected: boolean
  dsh: { version: string; location: string; support: Inspection['support'] }
  packages: { name: string; version: string; location: string; state: PatchState }[]
  home: string
  profiles: ProfileStatus[]
  findings: Finding[]
  /** The findings' commands, most urgent first. */
  next: string[]
}

export const IGNORED_SETTING = 'setting-ignored'

/** The message starts with the place, so that it stands alone. */
export function findingAt(level: Finding['level'], code: string, place: Place | undefined, text: string): Finding {
  return { level, code, message: place ? `${nameOf(place)}: ${text}` : text, ...place }
}

export function ignoredSetting(place: Place | undefined, text: string): Finding {
  return findingAt('problem', IGNORED_SETTING, place, `This has no effect. ${text}`)
}
