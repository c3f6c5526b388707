/** Runs the built CLI on the logs of a sandbox. */
import { CLI_ENTRY } from '../../src/paths.ts'
import { runProcess } from '../../src/process.ts'

export const cli = ({ env }, ...args) => runProcess(process.execPath, [CLI_ENTRY, ...args], { env })
export const audit = async (sandbox, ...args) => JSON.parse((await cli(sandbox, 'audit', '--json', ...args)).stdout)
export const findings = ({ compactions }) => compactions.map(({ verdict, cause }) => `${verdict} ${cause}`)

/** Runs the `recover` command that `audit` offers as a remedy. */
export async function followRemedy(sandbox) {
  const [, command] = /^ +(.* recover --brief .*)$/m.exec((await cli(sandbox, 'audit')).stdout)
  return runProcess('sh', ['-c', command], { env: sandbox.env })
}
