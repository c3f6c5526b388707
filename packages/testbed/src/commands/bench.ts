/** `pnpm bench`: runs the benchmark sections, and exits 1 if one misses its targets. */
import { resolve } from 'node:path'
import { Argument, Command, InvalidArgumentError, Option } from 'commander'
import { findLlamaServer, NO_LLAMA_SERVER } from '../bench/prefill/llama-server.ts'
import { report } from '../bench/report.ts'
import type { BenchOptions, Section } from '../bench/section.ts'

const SECTIONS = ['session', 'prefill', 'wait', 'wait-llama', 'tool-output', 'speed', 'names', 'recall'] as const
const ON_LLAMA_SERVER: readonly string[] = ['prefill', 'wait-llama']
const ON_LOGS: readonly string[] = ['names', 'recall']

/** pnpm runs a script in the project's root, and says where the user was. */
const fromUsersFolder = (path: string): string => resolve(process.env.INIT_CWD ?? '', path)

function twoLengths(value: string): number[] {
  if (!/^[1-9]\d*,[1-9]\d*$/.test(value)) throw new InvalidArgumentError('Give two whole numbers, such as 100,200.')
  return value.split(',').map(Number)
}

async function runSections(named: string[], options: BenchOptions, command: Command): Promise<void> {
  const byDefault = (name: string): boolean => ON_LOGS.includes(name) === (options.logs !== undefined)
  const sections = SECTIONS.filter((name) => (named.length > 0 ? named.includes(name) : byDefault(name)))
  const needsLlamaServer = sections.some((name) => ON_LLAMA_SERVER.includes(name))
  if (needsLlamaServer && findLlamaServer() === undefined) command.error(`error: ${NO_LLAMA_SERVER}`)
  const onLogs = sections.find((name) => ON_LOGS.includes(name))
  if (onLogs && options.logs === undefined) {
    command.error(`error: ${onLogs} needs session logs. Add --logs ~/.dsh/sessions, or another folder of them.`)
  }

  const missed: string[] = []
  for (const name of sections) {
    console.log(`\n## ${name}\n`)
    const section = (await import(`../bench/${name}/index.ts`)) as Section
    const figures = await section.run(options).catch((error: Error) => command.error(`error: ${error.message}`))
    if (!(await report(name, figures, options.updateDocs))) missed.push(name)
  }
  if (missed.length > 0) command.error(`\nFailed: ${missed.join(', ')}.`)
}

await new Command('pnpm bench')
  .description('Measures what compaction costs and what condensing keeps. docs/benchmarks.md has the methods.')
  .addArgument(
    new Argument('[section...]', 'what to run: by default names and recall with --logs, and else all others').choices(
      SECTIONS,
    ),
  )
  .option('--logs <folder>', 'your dsh session logs, for the names and recall sections', fromUsersFolder)
  .option('--steps <usual,large>', "the lengths of the speed section's sessions", twoLengths, [300, 3000])
  .addOption(new Option('--update-docs', 'write the figures to the docs').default(false).conflicts('steps'))
  .action(runSections)
  .parseAsync()
