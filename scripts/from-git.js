#!/usr/bin/env node
// @ts-check
/**
 * The `dsh-tool-choice` command of an install from a git URL, which builds the CLI on its first run. A lifecycle script
 * would need each package manager's approval, and would make npm install the whole workspace. So would a root script
 * named `build`.
 */
import { existsSync, mkdtempSync, renameSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'

const dist = fileURLToPath(new URL('../packages/cli/dist', import.meta.url))

/** Out of place, so that an interrupted or concurrent run never finds half a build. */
async function buildOnce() {
  const staging = mkdtempSync(`${dist}-`)
  try {
    await (await import('./build.js')).buildCli(staging)
    renameSync(staging, dist)
  } finally {
    await rm(staging, { recursive: true, force: true })
  }
}

try {
  if (!existsSync(dist)) await buildOnce()
} catch (error) {
  if (!existsSync(dist)) {
    console.error(`dsh-tool-choice: could not build itself in ${dist}: ${error}`)
    console.error('Its first run needs Node 20.19+ or 22.12+, and a user who may write there.')
    process.exit(1)
  }
}
await import(pathToFileURL(join(dist, 'bin.js')).href)
