/**
 * Rewrites patch files from the edits in `node_modules`, keeping each file's header. With no arguments, edits go
 * into each package's main patch; name a patch file to put them into that one instead.
 */
import { execFileSync, spawnSync } from 'node:child_process'
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, relative, resolve } from 'node:path'
import { type PatchFile, patchFiles, ROOT } from './patched-packages.ts'

function unpackPublished({ packageName, version }: PatchFile, destination: string, scratch: string): void {
  const pack = ['pack', '--silent', `${packageName}@${version}`]
  const tarball = execFileSync('npm', pack, { cwd: scratch, encoding: 'utf8' }).trim()
  mkdirSync(destination, { recursive: true })
  execFileSync('tar', ['-xzf', tarball, '--strip-components=1', '-C', destination], { cwd: scratch })
}

/** Diffs the published package, plus the patches before `patch`, against the edited one, less those after it. */
function diffFor(patch: PatchFile, siblings: PatchFile[], scratch: string): string {
  const folder = join('node_modules', patch.packageName)
  const position = siblings.indexOf(patch)
  unpackPublished(patch, join(scratch, 'a', folder), scratch)
  cpSync(join(ROOT, folder, 'lib'), join(scratch, 'b', folder, 'lib'), { recursive: true })
  for (const { path } of siblings.slice(0, position)) execFileSync('git', ['apply', path], { cwd: join(scratch, 'a') })
  for (const { path } of siblings.slice(position + 1).reverse()) {
    execFileSync('git', ['apply', '--reverse', path], { cwd: join(scratch, 'b') })
  }
  const sides = ['a', 'b'].map((side) => join(side, folder, 'lib'))
  const flags = ['--no-index', '--no-prefix', '--no-color', '--no-ext-diff', '--unified=2']
  const diff = spawnSync('git', ['diff', ...flags, ...sides], { cwd: scratch, encoding: 'utf8' })
  if (diff.status !== 1) throw new Error(`${folder} has no edits for ${patch.path}. ${diff.stderr}`)
  return diff.stdout.replace(/^index .*\n/gm, '').replace(/^(@@ .*? @@).*$/gm, '$1')
}

const all = patchFiles()
const named = process.argv.slice(2).map((path) => resolve(path))
const unknown = named.find((path) => !all.some((patch) => patch.path === path))
if (unknown) throw new Error(`${unknown} is not a patch file for the installed dsh. Create it with its header first.`)

for (const patch of all) {
  if (named.length > 0 ? !named.includes(patch.path) : patch.sequence > 0) continue
  const scratch = mkdtempSync(join(tmpdir(), 'regenerate-patches-'))
  try {
    const siblings = all.filter((other) => other.packageName === patch.packageName)
    const [header] = readFileSync(patch.path, 'utf8').split(/^diff --git /m)
    writeFileSync(patch.path, header + diffFor(patch, siblings, scratch))
    console.log(`wrote ${relative(ROOT, patch.path)}`)
  } finally {
    rmSync(scratch, { recursive: true })
  }
}
