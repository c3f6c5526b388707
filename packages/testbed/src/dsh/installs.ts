/** Installs of dsh 0.1.0-rc.8 from npm: the checkout's patched one, and others made from the same lockfile. */
import { cpSync, globSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { REPO_ROOT } from '../paths.ts'
import { runOrThrow } from '../process.ts'
import { cachedFolder } from './cached-folder.ts'

/** `half-patched` has the patched core and summarizer with stock adapters, which drop `toolChoice` silently. */
export type InstallKind = 'stock' | 'patched' | 'half-patched'

const CACHE_DIR = join(REPO_ROOT, 'node_modules/.cache/testbed')
const HALF_PATCHED_FILES = ['dsh-llm', 'dsh-compaction-basic'].map(
  (name) => `node_modules/@deepseek-ai/${name}/lib/index.js`,
)

async function install(folder: string, patchedFiles: string[]): Promise<void> {
  const manifests = globSync(['package.json', 'pnpm-*.yaml', 'packages/*/package.json'], { cwd: REPO_ROOT })
  for (const file of manifests) cpSync(join(REPO_ROOT, file), join(folder, file))
  // dsh looks for a bundle beside itself first, and must not find this copy's empty shim there.
  const flags = ['--frozen-lockfile', '--prefer-offline', '--ignore-scripts', '--config.hoist-workspace-packages=false']
  await runOrThrow('pnpm', ['install', ...flags], { cwd: folder })
  for (const file of patchedFiles) {
    // The installed file is a hard link into the pnpm store: replace it, never write to it.
    rmSync(join(folder, file))
    cpSync(join(REPO_ROOT, file), join(folder, file))
  }
}

/** The project folder of an install, made on first use and shared between processes. Callers must not change it. */
export async function installDir(kind: InstallKind): Promise<string> {
  if (kind === 'patched') return REPO_ROOT
  const patchedFiles = kind === 'half-patched' ? HALF_PATCHED_FILES : []
  const inputs = ['pnpm-lock.yaml', ...patchedFiles].map((file) => join(REPO_ROOT, file))
  return cachedFolder(join(CACHE_DIR, kind), inputs, (staging) => install(staging, patchedFiles))
}

/** The script behind the `dsh` command of a project folder. */
export function dshEntry(projectDir: string): string {
  return join(projectDir, 'node_modules/@deepseek-ai/dsh/lib/bin.js')
}
