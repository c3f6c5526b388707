/** Packs the two public packages as they are built. */
import { join } from 'node:path'
import { REPO_ROOT } from '../paths.ts'
import { runOrThrow } from '../process.ts'

export interface Tarballs {
  shim: string
  cli: string
}

async function pack(folder: string, tarball: string): Promise<string> {
  const cwd = join(REPO_ROOT, 'packages', folder)
  await runOrThrow('pnpm', ['pack', '--out', tarball], { cwd })
  return tarball
}

/** The names carry no version, so that the docs' commands hold for every release. */
export async function packInto(dir: string): Promise<Tarballs> {
  const [shim, cli] = await Promise.all([
    pack('shim', join(dir, 'dsh-tool-choice.tgz')),
    pack('cli', join(dir, 'dsh-tool-choice-cli.tgz')),
  ])
  return { shim, cli }
}
