/** Child processes, run to completion. */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { delimiter } from 'node:path'
import { BIN_DIR } from './paths.ts'

export interface ProcessResult {
  /** Null when a signal ended the process. */
  exitCode: number | null
  stdout: string
  stderr: string
}

export interface ProcessOptions {
  cwd?: string
  env?: NodeJS.ProcessEnv
  timeoutMs?: number
}

/** This process's environment with the checkout's tools on PATH, less the settings of the script that started it. */
export function toolEnvironment(): NodeJS.ProcessEnv {
  const scriptSetting = /^(?:p?npm_(?:package|lifecycle|command|execpath)|p?npm_config_(?:verify|local_prefix|prefix))/i
  const inherited = Object.entries(process.env).filter(([name]) => !scriptSetting.test(name))
  return { ...Object.fromEntries(inherited), PATH: `${BIN_DIR}${delimiter}${process.env.PATH}` }
}

/** Resolves whatever the exit code. */
export async function runProcess(
  command: string,
  args: string[],
  options: ProcessOptions = {},
): Promise<ProcessResult> {
  const { cwd, env = toolEnvironment(), timeoutMs = 170_000 } = options
  const child = spawn(command, args, { cwd, env, timeout: timeoutMs, stdio: ['ignore', 'pipe', 'pipe'] })
  const output = { stdout: '', stderr: '' }
  child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text))
  child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text))
  await once(child, 'close')
  return { exitCode: child.exitCode, ...output }
}

/** Resolves to stdout, or rejects with the output of a failed run. */
export async function runOrThrow(command: string, args: string[], options?: ProcessOptions): Promise<string> {
  const { exitCode, stdout, stderr } = await runProcess(command, args, options)
  if (exitCode !== 0) throw new Error(`${command} ${args.join(' ')} exited with ${exitCode}\n${stdout}${stderr}`)
  return stdout
}
