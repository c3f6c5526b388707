/** `status`. */
import type { Command } from 'commander'
import { dshHome } from '../dsh-home.ts'
import { DIR_HELP, findDsh } from '../install/locate.ts'
import { inspect } from '../patching/inspect.ts'
import { readPatchSets } from '../patching/patch-sets.ts'
import { formatStatus } from './format.ts'
import { readStatus } from './status.ts'

export function registerStatusCommand(program: Command): void {
  program
    .command('status')
    .description('say whether dsh is protected and what to run next; exit 0 only if it is')
    .argument('[dir]', DIR_HELP)
    .option('--profile <name>', 'check one profile (default: every profile in $DSH_HOME)')
    .option('--json', 'print JSON')
    .action(async (dir: string | undefined, options: { profile?: string; json?: boolean }) => {
      const inspection = inspect(findDsh(dir), readPatchSets())
      const status = await readStatus(inspection, { home: dshHome(), dir, only: options.profile })
      process.exitCode = status.protected ? 0 : 1
      console.log(options.json ? JSON.stringify(status, undefined, 2) : formatStatus(status))
    })
}
