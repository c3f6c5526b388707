#!/usr/bin/env node
/** The `dsh-tool-choice` command. No failure ends in a stack trace. */
import { Command } from 'commander'
import manifest from '../package.json' with { type: 'json' }
import { codeOf, messageOf, UserError } from './errors.ts'
import { registerHistoryCommands } from './history/commands.ts'
import { registerPatchCommands } from './patching/commands.ts'
import { registerSetupCommands } from './setup/commands.ts'
import { registerStatusCommand } from './status/commands.ts'

function fail(error: unknown): never {
  // The reader of a pipe, such as `head`, has seen enough.
  if (codeOf(error) === 'EPIPE') process.exit()
  console.error(`dsh-tool-choice: ${error instanceof UserError ? '' : 'unexpected error: '}${messageOf(error)}`)
  process.exit(1)
}

process.on('uncaughtException', fail)

const program = new Command('dsh-tool-choice')
  .description(manifest.description)
  .version(manifest.version)
  .showHelpAfterError('Add --help for usage.')
registerSetupCommands(program)
registerStatusCommand(program)
registerPatchCommands(program)
registerHistoryCommands(program)
await program.parseAsync().catch(fail)
