/** What `status` reports. Its JSON is these types, and `docs/cli.md` describes them. */
import type { Inspection, PatchState } from '../patching/inspect.ts'

export interface Finding {
  /** A problem means that the user is not protected. A warning costs them something less, such as the cache. */
  level: 'problem' | 'warning' | 'note'
  code: string
  profile?: string
  message: string
  /** Absent where the fix is an edit, which the message describes. */
  command?: string
}

export interface ProfileStatus {
  name: string
  protected: boolean
  /** `unknown`: the profile could not be read, or an expression decides. */
  shim: 'loaded' | 'absent' | 'disabled' | 'preset-only' | 'broken' | 'unknown'
  /** The files whose rows load the shim. */
  loadedBy: string[]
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
