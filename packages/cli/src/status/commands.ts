/** `status`. */
import type { Command } from 'commander'
import { DIR_HELP } from '../install/locate.ts'
import { columns } from '../patching/wording.ts'
import type { Status } from './findings.ts'
import { readStatus } from './status.ts'

function formatStatus({ protected: isProtected, dsh, packages, home, profiles, findings, next }: Status): string {
  const names = profiles.filter((profile) => profile.protected === isProtected).map(({ name }) => name)
  const sections = [
    [`${isProtected ? 'Protected' : 'NOT protected'}: profile${names.length > 1 ? 's' : ''} ${names.join(', ')}`],
    [`dsh ${dsh.version} at ${dsh.location}`, ...columns(packages.map(({ name, state }) => [name, state]))],
    [`Profiles in ${home}`, ...columns(profiles.map(({ name, shim }) => [name, `shim ${shim}`]))],
    findings.map(({ level, profile, message }) => `${level}${profile ? ` in ${profile}` : ''}: ${message}`),
    next.length > 0 ? ['Next:', ...next.map((command) => `  ${command}`)] : [],
  ]
  return sections.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n')
}

export function registerStatusCommand(program: Command): void {
  program
    .command('status')
    .description('say whether dsh is protected and what to run next; exit 0 only if it is')
    .argument('[dir]', DIR_HELP)
    .option('--profile <name>', 'check one profile (default: every profile in $DSH_HOME)')
    .option('--json', 'print JSON')
    .action((dir: string | undefined, options: { profile?: string; json?: boolean }) => {
      const status = readStatus(dir, options.profile)
      process.exitCode = status.protected ? 0 : 1
      console.log(options.json ? JSON.stringify(status, undefined, 2) : formatStatus(status))
    })
}
