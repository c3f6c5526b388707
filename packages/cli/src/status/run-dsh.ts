/** Asks the user's own dsh. Even `--dump-config` writes to its home, so each run gets a scratch one. */
import { execFile } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { messageOf, UserError } from '../errors.ts'
import type { Dsh } from '../install/locate.ts'
import { inScratch } from '../scratch.ts'

const TIMEOUT_SECONDS = 120

export interface DshRun {
  profile: string
  /** The profile's files, by name. With none, dsh makes the profile from its template of that name. */
  files: Record<string, string>
  args: string[]
  env: NodeJS.ProcessEnv
}

/** Its message is dsh's own reason. */
export class DshFailure extends UserError {}

function reasonOf(error: unknown): string {
  const { stderr = '', killed } = error as { stderr?: string; killed?: boolean }
  if (killed) return `it gave no answer in ${TIMEOUT_SECONDS} seconds`
  // An uncaught error is printed between a line of source and a stack trace.
  const reason = /^(?:\w*Error\b.*?|dsh): (?:dsh: )?(?!skipping)(.*)/m.exec(stderr)?.[1]
  return reason ?? (stderr.trim().split('\n')[0] || messageOf(error))
}

export function runDsh(dsh: Dsh, run: DshRun): Promise<{ stdout: string; stderr: string }> {
  return inScratch((home) => {
    const dir = join(home, 'profiles', run.profile)
    for (const [name, content] of Object.entries(run.files)) {
      mkdirSync(dir, { recursive: true })
      writeFileSync(join(dir, name), content)
    }
    const [command, ...words] = dsh.command
    return promisify(execFile)(command, [...words, '--profile', run.profile, ...run.args], {
      cwd: home,
      env: { ...process.env, ...run.env, DSH_HOME: home, DSH_TELEMETRY_DISABLED: '1' },
      timeout: TIMEOUT_SECONDS * 1000,
      maxBuffer: Infinity,
    }).catch((error: unknown) => {
      throw new DshFailure(reasonOf(error).replaceAll(home, '$DSH_HOME'))
    })
  })
}

const answers = new Map<string, Promise<unknown>>()

/**
 * Runs `source` as a plugin, beside dsh's LLM service and none of the user's plugins. It defines `ask(ctx)`, whose
 * result comes back as JSON. Profiles mostly ask the same, and then share one run of dsh.
 */
export function askPlugin<Answer>(dsh: Dsh, source: string): Promise<Answer> {
  const files = {
    'package.json': '{}',
    'cordis.patch.yml': JSON.stringify([{ insert: [{ name: '@deepseek-ai/dsh-llm' }, { name: './probe.mjs' }] }]),
    'probe.mjs': `${source}
      export const inject = ['llm']
      const print = (answer) => process.stdout.write('\\n' + JSON.stringify(answer), () => process.exit(0))
      export function apply(ctx) { Promise.resolve(ask(ctx)).then(print) }`,
  }
  const run = async (): Promise<unknown> => {
    // The DeepSeek adapter lists its models only once it has a key.
    const { stdout } = await runDsh(dsh, { profile: 'probe', files, args: [], env: { DEEPSEEK_API_KEY: 'unused' } })
    return JSON.parse(stdout.slice(stdout.lastIndexOf('\n')))
  }
  const key = dsh.dir + source
  if (!answers.has(key)) answers.set(key, run())
  return answers.get(key) as Promise<Answer>
}
