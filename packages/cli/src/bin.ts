#!/usr/bin/env node
/** The `dsh-tool-choice` command. No failure ends in a stack trace. */
import zlib from 'node:zlib'
import { Command } from 'commander'
import manifest from '../package.json' with { type: 'json' }
import { codeOf, messageOf, UserError } from './errors.ts'
import { registerPatchCommands } from './patching/commands.ts'
import { registerSetupCommands } from './setup/commands.ts'
import { registerStatusCommand } from './status/commands.ts'

function fail(error: unknown): never {
  // The reader of a pipe, such as `head`, has seen enough.
  if (codeOf(error) === 'EPIPE') process.exit()
  console.error(`dsh-tool-choice: ${error instanceof UserError ? '' : 'unexpected error: '}${messageOf(error)}`)
  process.exit(1)
}

/** The log reader cannot even be imported by a Node without zstd, where the other commands work. */
async function addHistoryCommands(program: Command): Promise<void> {
  if ('zstdDecompressSync' in zlib) return (await import('./history/commands.ts')).registerHistoryCommands(program)
  for (const name of ['audit', 'recover']) {
    const command = program.command(name).description('needs Node 22.19 or later')
    command.allowUnknownOption().allowExcessArguments()
    command.action(() => {
      throw new UserError(
        `${name} needs Node 22.19 or later, as dsh does, and this is ${process.version}. Upgrade Node.`,
      )
    })
  }
}

process.on('uncaughtException', fail)

const program = new Command('dsh-tool-choice')
  .description(manifest.description)
  .version(manifest.version)
  .showHelpAfterError('Add --help for usage.')
registerSetupCommands(program)
registerStatusCommand(program)
registerPatchCommands(program)
await addHistoryCommands(program)
await program.parseAsync().catch(fail)
