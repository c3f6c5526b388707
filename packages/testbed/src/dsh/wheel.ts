/** dsh from DeepSeek's PyPI wheels: as pip installs it, unpacked, and unpacked and patched. */
import { globSync, linkSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { REPO_ROOT, USER_CACHE_DIR } from '../paths.ts'
import { runOrThrow, runProcess, toolEnvironment } from '../process.ts'
import { cachedFolder } from './cached-folder.ts'

export const WHEEL_RELEASE = '0.2.1-rc.2'
/** For each release, a pip requirements file that pins its wheel by hash. */
const REQUIREMENTS = {
  [WHEEL_RELEASE]: join(import.meta.dirname, 'wheel-requirements.txt'),
  '0.1.5-rc.1': join(import.meta.dirname, 'wheel-requirements-0.1.5.txt'),
}
export type WheelRelease = keyof typeof REQUIREMENTS
export const WHEEL_REQUIREMENTS: string = REQUIREMENTS[WHEEL_RELEASE]

async function requireTool(name: string, command: string, args: string[]): Promise<void> {
  const result = await runProcess(command, args).catch(() => undefined)
  if (result?.exitCode === 0) return
  throw new Error(`dsh's wheel needs ${name}, but \`${[command, ...args].join(' ')}\` fails. Install ${name}.`)
}

/** The folder that pip installed the wheel into, like a `site-packages`. */
export function wheelDir(release: WheelRelease = WHEEL_RELEASE): Promise<string> {
  return cachedFolder(join(USER_CACHE_DIR, 'wheel'), [REQUIREMENTS[release]], async (staging) => {
    await requireTool('Python 3.10 or later with pip', 'python3', ['-m', 'pip', '--version'])
    const flags = ['--quiet', '--no-deps', '--only-binary=:all:', '--require-hashes', '--target', staging]
    await runOrThrow('python3', ['-m', 'pip', 'install', ...flags, '-r', REQUIREMENTS[release]], { timeoutMs: 900_000 })
  })
}

/** The one executable that holds the whole CLI. pip's `dsh` only starts it. */
export async function sealedExecutable(release: WheelRelease = WHEEL_RELEASE): Promise<string> {
  const name = `deepseek-harness-sdk-runtime-${process.platform === 'darwin' ? 'macos' : 'linux'}-${process.arch}`
  return join(await wheelDir(release), 'deepseek_harness_runtime/runtime', name)
}

/** In a Node single executable, an asset follows the last occurrence of its name, after its length as a u64. */
function assetIn(executable: Buffer, name: string): Buffer {
  const start = executable.lastIndexOf(name) + name.length + 8
  return executable.subarray(start, start + Number(executable.readBigUInt64LE(start - 8)))
}

function placeFor(folder: string, file: string): string {
  mkdirSync(dirname(join(folder, file)), { recursive: true })
  return join(folder, file)
}

/** A project folder whose `node_modules` is the executable's content. */
export function unpackedDir(release: WheelRelease = WHEEL_RELEASE): Promise<string> {
  return cachedFolder(join(USER_CACHE_DIR, 'unpacked'), [REQUIREMENTS[release]], async (staging) => {
    const executable = readFileSync(await sealedExecutable(release))
    const archive = assetIn(executable, '__pkg_archive__')
    const { entrypoint, offsets } = JSON.parse(assetIn(executable, '__pkg_manifest__').toString()) as {
      entrypoint: string
      offsets: Record<string, [number, number]>
    }
    // Some releases also carry their build's tools, outside the entry point's folder.
    const root = `${dirname(entrypoint).replace(/^\/snapshot/, '')}/`
    for (const [path, [offset, length]] of Object.entries(offsets)) {
      if (!path.startsWith(root)) continue
      writeFileSync(placeFor(staging, path.slice(root.length)), archive.subarray(offset, offset + length))
    }
  })
}

/** The unpacked project with this release's files from `patches/`. Its other files are hard links to the unpatched ones. */
export function patchedUnpackedDir(release: WheelRelease = WHEEL_RELEASE): Promise<string> {
  // Sorted without the extension, a package's main patch comes before its add-ons.
  const patches = globSync(`patches/${release}/*.patch`, { cwd: REPO_ROOT })
    .map((file) => file.replace(/\.patch$/, ''))
    .toSorted()
    .map((name) => join(REPO_ROOT, `${name}.patch`))
  return cachedFolder(join(USER_CACHE_DIR, 'patched'), [REQUIREMENTS[release], ...patches], async (staging) => {
    await requireTool('git', 'git', ['--version'])
    const source = await unpackedDir(release)
    for (const entry of readdirSync(source, { recursive: true, withFileTypes: true })) {
      const file = join(entry.parentPath, entry.name)
      if (entry.isFile()) linkSync(file, placeFor(staging, relative(source, file)))
    }
    // git replaces a file and never writes through its link. The wheel has no types.
    const env = { ...toolEnvironment(), GIT_CEILING_DIRECTORIES: USER_CACHE_DIR }
    for (const patch of patches) await runOrThrow('git', ['apply', '--exclude=*.d.ts', patch], { cwd: staging, env })
  })
}
