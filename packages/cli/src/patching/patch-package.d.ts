/** The parts of patch-package's engine that we call. It ships no types, and the manifest pins its exact version. */
declare module 'patch-package/dist/patch/parse.js' {
  /** What one patch does to one file. */
  export interface Effect {
    type: 'patch' | 'file creation' | 'file deletion' | 'rename' | 'mode change'
    path: string
  }
  export function parsePatchFile(text: string): Effect[]
}

declare module 'patch-package/dist/patch/reverse.js' {
  import type { Effect } from 'patch-package/dist/patch/parse.js'
  export function reversePatch(effects: Effect[]): Effect[]
}

declare module 'patch-package/dist/patch/apply.js' {
  import type { Effect } from 'patch-package/dist/patch/parse.js'
  export function executeEffects(effects: Effect[], options: { dryRun: boolean; bestEffort: boolean }): void
}
