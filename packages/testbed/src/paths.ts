/** Places in the checkout. */
import { join } from 'node:path'

export const REPO_ROOT: string = join(import.meta.dirname, '../../..')
export const SHIM_DIR: string = join(REPO_ROOT, 'packages/shim')
export const SHIM_ENTRY: string = join(SHIM_DIR, 'dist/index.js')
export const CLI_ENTRY: string = join(REPO_ROOT, 'packages/cli/dist/bin.js')
/** Holds the Node and the pnpm that the lockfile pins. */
export const BIN_DIR: string = join(REPO_ROOT, 'node_modules/.bin')
