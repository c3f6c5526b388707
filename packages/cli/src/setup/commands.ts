/** `setup` and `remove`. */
import type { Command } from 'commander'
import { DIR_HELP } from '../install/locate.ts'
import { removeShim } from './remove.ts'
import { setUp } from './setup.ts'

export function registerSetupCommands(program: Command): void {
  program
    .command('setup')
    .description('install or update the shim in every profile; exit 0 only if all of them have it')
    .argument('[dir]', DIR_HELP)
    .option('--profile <name>', 'add it to this profile only (repeatable)', (name, names: string[] = []) => [
      ...names,
      name,
    ])
    .action(async (dir: string | undefined, options: { profile?: string[] }) => {
      process.exitCode = (await setUp(dir, options.profile)) ? 0 : 1
    })
  program
    .command('remove')
    .description('take the shim out of every profile')
    .argument('[dir]', 'as for setup, though removing needs no dsh')
    .action(async () => {
      process.exitCode = (await removeShim()) ? 0 : 1
    })
}
