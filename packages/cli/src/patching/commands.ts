/** `patch` and `unpatch`. */
import type { Command } from 'commander'
import { DIR_HELP, findDsh, otherDshNote } from '../install/locate.ts'
import { cliCommand } from '../install/next-commands.ts'
import { type ChangeOptions, patch, TryFailed, unpatch } from './change.ts'
import { inspect } from './inspect.ts'
import { withLock } from './lock.ts'
import { readPatchSets } from './patch-sets.ts'

async function run(change: typeof patch, dir: string | undefined, options: ChangeOptions): Promise<void> {
  const dsh = findDsh(dir)
  const heading = `dsh ${dsh.version} at ${dsh.dir}`
  const print = (...lines: string[]): void => console.log([lines, otherDshNote(dsh, dir) ?? []].flat().join('\n'))
  if (dsh.sealed) {
    const enough = `The shim is enough. To see that it is loaded, run: ${cliCommand('status', dir)}`
    return print(`${heading} is a sealed executable, which cannot be patched.`, enough)
  }
  // Output waits until the end: a closed pipe must not cut a change short.
  const work = async (): Promise<string[]> => change(inspect(dsh, readPatchSets()), { ...options, dir })
  try {
    print(heading, ...(await (options.dryRun ? work() : withLock(dsh.dir, work))))
  } catch (error) {
    // An unverified dsh never fails the install of the project that uses it.
    if (!(error instanceof TryFailed && process.env.npm_lifecycle_event === 'postinstall')) throw error
    print(heading, error.message)
  }
}

export function registerPatchCommands(program: Command): void {
  program
    .command('patch')
    .description("add toolChoice to a dsh install, so that a summary request keeps the provider's cache")
    .argument('[dir]', DIR_HELP)
    .option('--dry-run', 'say what would change, and change nothing')
    .option(
      '--try',
      'on a dsh whose files are not verified, apply the patches if they fit and pass a check on loopback',
    )
    .action((dir: string | undefined, options: ChangeOptions) => run(patch, dir, options))

  program
    .command('unpatch')
    .description('restore the files that patch changed')
    .argument('[dir]', DIR_HELP)
    .option('--dry-run', 'say what would change, and change nothing')
    .action((dir: string | undefined, options: ChangeOptions) => run(unpatch, dir, options))
}
