/** `pnpm real-model`: a real model writes the summaries of real dsh. Exits 1 unless every task survives with the shim. */
import { Command, InvalidArgumentError, Option } from 'commander'
import { CURRENT_RELEASE } from '../dsh/hosts.ts'
import { SIZES, startSmolLm } from '../real-model/ollama.ts'
import { checkServer, type ModelServer } from '../real-model/relay.ts'
import { describeTrial, trialTable } from '../real-model/report.ts'
import { runTrial, type Trial } from '../real-model/trial.ts'

interface Options {
  baseUrl?: string
  model?: string
  size: string
  seeds: number
  maxTokens?: number
}

/** Keeps a run on a CPU short. A user's own model may think first, and gets more. */
const SMOLLM_MAX_TOKENS = 448
const OWN_MAX_TOKENS = 4096

function positiveInteger(value: string): number {
  if (!/^[1-9]\d*$/.test(value)) throw new InvalidArgumentError('Give a whole number from 1 up.')
  return Number(value)
}

function httpUrl(value: string): string {
  if (!/^https?:$/.test(URL.parse(value)?.protocol ?? ''))
    throw new InvalidArgumentError('Start it with http:// or https://.')
  return value
}

async function compare(server: ModelServer, seeds: number, maxTokens: number): Promise<void> {
  await checkServer(server)
  console.log(`${server.model} writes the summaries of dsh ${CURRENT_RELEASE}. The task's own steps are scripted.\n`)
  const trials: Trial[] = []
  for (let seed = 1; seed <= seeds; seed++) {
    for (const setup of ['stock', 'shim'] as const) {
      const trial = await runTrial(server, { setup, seed, maxTokens })
      console.log(`${describeTrial(trial)}\n`)
      trials.push(trial)
    }
  }
  console.log(trialTable(trials))
  if (trials.every(({ replies }) => replies.every(({ failed }) => failed))) {
    throw new Error('the server answered no summary request. Its errors are above.')
  }
  const missed = trials.filter(({ setup, fate }) => setup === 'shim' && fate !== 'survived')
  if (missed.length > 0)
    throw new Error(`with the shim: ${missed.map(({ seed, fate }) => `seed ${seed} ${fate}`).join(', ')}.`)
}

async function run({ baseUrl, model, size, seeds, maxTokens }: Options): Promise<void> {
  if (baseUrl !== undefined && model !== undefined) {
    const apiKey = process.env.REAL_MODEL_API_KEY
    return compare({ baseURL: baseUrl, model, apiKey }, seeds, maxTokens ?? OWN_MAX_TOKENS)
  }
  if (baseUrl !== undefined || model !== undefined) throw new Error('give --base-url and --model together.')
  await using server = await startSmolLm(size)
  await compare(server, seeds, maxTokens ?? SMOLLM_MAX_TOKENS)
}

const program: Command = new Command('pnpm real-model')
  .description('Lets a real model write the summaries, with and without the shim. docs/benchmarks.md has the method.')
  .option('--base-url <url>', 'your own OpenAI-compatible server; REAL_MODEL_API_KEY holds its key, if any', httpUrl)
  .option('--model <name>', 'the model on that server')
  .addOption(
    new Option('--size <size>', 'else the SmolLM2 to serve').choices(SIZES).default('135M').conflicts('baseUrl'),
  )
  .option('--seeds <count>', 'how many tasks to run each way', positiveInteger, 2)
  .option(
    '--max-tokens <count>',
    `a summary's cap (default: ${SMOLLM_MAX_TOKENS}, or ${OWN_MAX_TOKENS} with --base-url)`,
    positiveInteger,
  )
  .action((options: Options) => run(options).catch((error: Error) => program.error(`error: ${error.message}`)))
await program.parseAsync()
