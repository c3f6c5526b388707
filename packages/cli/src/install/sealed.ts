/** The dsh that PyPI serves: one sealed executable, inside a Python module that only starts it. */
import { spawnSync } from 'node:child_process'
import { existsSync, realpathSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { launcherText } from './executables.ts'
import { namesIn } from './packages.ts'

const MODULE = 'deepseek_harness_runtime'
const EXECUTABLE = /^deepseek-harness-sdk-runtime-[a-z]+-[a-z\d]+(?:\.exe)?$/
const TIMEOUT_MS = 60_000

/** What a program prints, or undefined if it cannot run or fails. */
function outputOf(program: string, args: string[]): string | undefined {
  const { status, stdout } = spawnSync(program, args, { encoding: 'utf8', timeout: TIMEOUT_MS })
  return status === 0 ? stdout.trim() : undefined
}

/** Where a Python prefix, such as a virtual environment or `~/.local`, keeps its modules. */
function moduleFolders(prefix: string): string[] {
  const lib = join(prefix, 'lib')
  const versions = namesIn(lib).filter((name) => name.startsWith('python'))
  const parents = [...versions.map((name) => join(lib, name)), join(prefix, 'Lib'), prefix]
  return [...parents.flatMap((parent) => ['site-packages', 'dist-packages'].map((name) => join(parent, name))), prefix]
}

function executablesUnder(dir: string): string[] {
  const runtimes = [...moduleFolders(dir).map((folder) => join(folder, MODULE, 'runtime')), join(dir, 'runtime'), dir]
  return runtimes.flatMap((folder) =>
    namesIn(folder).flatMap((name) => (EXECUTABLE.test(name) ? join(folder, name) : [])),
  )
}

/** The executable in a Python prefix, in a project's virtual environment, or in any folder of the wheel above it. */
export function sealedIn(dir: string): string | undefined {
  const [found] = ['.', '.venv', 'venv'].flatMap((prefix) => executablesUnder(join(dir, prefix)))
  return found && realpathSync(found)
}

/** pyenv and its kin choose a Python at each start, so only the Python shim beside the command knows which. */
function behindShim(shim: string): string | undefined {
  const script = `import sys; sys.path.pop(0); import ${MODULE} as m; print(m.bundled_runtime_path())`
  return outputOf(join(dirname(shim), 'python3'), ['-c', script])
}

/** The executable that a command starts: itself, a link to it, or the launcher that pip, pipx or uv wrote. */
export function sealedBehind(command: string): string | undefined {
  if (!existsSync(command)) return undefined
  const file = realpathSync(command)
  if (EXECUTABLE.test(basename(file))) return file
  const text = launcherText(file)
  if (!text?.includes(MODULE)) return basename(dirname(command)) === 'shims' ? behindShim(command) : undefined

  // The launcher names its own Python. Several can share a prefix, and on Windows pipx and uv copy it out of its prefix.
  const python = /#!"?([^"\0\n]*python[\w.]*)/.exec(text)?.[1] ?? file
  const version = existsSync(python) ? basename(realpathSync(python)) : ''
  const candidates = [file, python].flatMap((program) => executablesUnder(dirname(dirname(program))))
  const found = candidates.find((path) => path.includes(`/${version}/`)) ?? candidates[0]
  return found && realpathSync(found)
}

/** As dsh spells it, which is not as PyPI does. */
export function sealedVersion(executable: string): string {
  return outputOf(executable, ['--version']) ?? 'unknown'
}
