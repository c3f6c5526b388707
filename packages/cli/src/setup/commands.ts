/** `setup` and `remove`. */
import type { Command } from 'commander'
import { DIR_HELP } from '../install/locate.ts'
import { removeShim } from './remove.ts'
import { setUp } from './setup.ts'

export function registerSetupCommands(program: Command): void {
  program
    .command('setup')
    .description('install or update the shim in every profile; exit 0 only if none is left')
    .argument('[dir]', DIR_HELP)
    .option('--profile <name>', 'add it to this profile only (repeatable)', (name, names: string[] = []) => [
      ...names,
      name,
    ])
    .action((dir: string | undefined, options: { profile?: string[] }) => {
      process.exitCode = setUp(dir, options.profile) ? 0 : 1
    })
  program
    .command('remove')
    .description('take the shim out of every profile')
    .argument('[dir]', DIR_HELP)
    .action((dir: string | undefined) => {
      process.exitCode = removeShim(dir) ? 0 : 1
    })
}
