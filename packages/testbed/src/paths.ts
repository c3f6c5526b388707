/** Places in the checkout, and the cache beside it. */
import { homedir } from 'node:os'
import { join } from 'node:path'

export const REPO_ROOT: string = join(import.meta.dirname, '../../..')
export const SHIM_DIR: string = join(REPO_ROOT, 'packages/shim')
export const SHIM_ENTRY: string = join(SHIM_DIR, 'dist/index.js')
export const CLI_ENTRY: string = join(REPO_ROOT, 'packages/cli/dist/bin.js')
/** Holds the Node and the pnpm that the lockfile pins. */
export const BIN_DIR: string = join(REPO_ROOT, 'node_modules/.bin')
/** Large downloads, shared by all checkouts. Outside them, so that another dsh cannot resolve the checkout's packages. */
export const USER_CACHE_DIR: string = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'dsh-tool-choice')
