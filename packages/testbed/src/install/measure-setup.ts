/** What the manual's setup command downloads for a new user, who has Node, a dsh from PyPI, no pnpm and empty caches. */
import { globSync, lstatSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { CURRENT_RELEASE, hostFor } from '../dsh/hosts.ts'
import { installExamples } from './doc-examples.ts'
import { Machine } from './machine.ts'
import type { Repository } from './repository.ts'

export const SETUP_LIMITS = { megabytes: 100 }

export interface SetupCost {
  /** An upper bound on the downloads: npm's cache keeps metadata uncompressed. Includes the git repository. */
  megabytes: number
  /** The names of the packages that were installed. */
  packages: string[]
}

function bytesUnder(folder: string): number {
  const entries = globSync('**', { cwd: folder }).map((path) => lstatSync(join(folder, path)))
  return entries.reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0)
}

export async function measureSetup(repository: Repository): Promise<SetupCost> {
  using machine = new Machine()
  rmSync(machine.pnpm)
  machine.putOnPath(await hostFor(CURRENT_RELEASE))
  using home = await machine.newHome(CURRENT_RELEASE)
  const [npmCache, otherCaches] = [machine.folder('npm cache'), machine.folder('other caches')]
  const caches = { npm_config_cache: npmCache, XDG_CACHE_HOME: otherCaches, XDG_DATA_HOME: otherCaches }
  const env = { ...home.env, ...caches, REPO: repository.url, NODE_COMPILE_CACHE: undefined }

  await machine.shell(installExamples('Set up')[0], { env })
  const downloads = [join(npmCache, '_cacache'), otherCaches, join(repository.dir, '.git/objects')]
  return {
    megabytes: downloads.reduce((sum, folder) => sum + bytesUnder(folder), 0) / 1e6,
    packages: globSync('_npx/*/node_modules/{[!@]*,@*/*}', { cwd: npmCache }).map((path) =>
      path.replace(/.*node_modules\//, ''),
    ),
  }
}
