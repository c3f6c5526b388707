/** `pnpm bench`: runs the benchmark sections, and exits 1 if one misses its targets. */
import { Argument, Command, Option } from 'commander'
import { findLlamaServer, NO_LLAMA_SERVER } from '../bench/prefill/llama-server.ts'
import type { BenchOptions, Section } from '../bench/section.ts'

const SECTIONS = ['tool-output', 'prefill', 'logs'] as const

async function runSections(named: string[], options: BenchOptions, command: Command): Promise<void> {
  let sections = SECTIONS.filter((name) => named.length === 0 || named.includes(name))
  if (sections.includes('prefill') && findLlamaServer() === undefined) {
    if (named.length > 0 || process.env.LLAMA_SERVER) command.error(`error: ${NO_LLAMA_SERVER}`)
    console.log(`Skipped prefill: ${NO_LLAMA_SERVER}`)
    sections = sections.filter((name) => name !== 'prefill')
  }

  const missed: string[] = []
  for (const name of sections) {
    console.log(`\n## ${name}\n`)
    const section = (await import(`../bench/${name}/index.ts`)) as Section
    if (!(await section.run(options))) missed.push(name)
  }
  if (missed.length > 0) command.error(`\nTargets missed in: ${missed.join(', ')}.`)
}

await new Command('pnpm bench')
  .description('Measures what a compaction costs. docs/benchmarks.md has the methods.')
  .addArgument(new Argument('[section...]', 'what to run, or else all').choices(SECTIONS))
  .option('--small', 'use the quick sizes meant for CI', false)
  .addOption(new Option('--update-docs', 'write the figures to the docs').default(false).conflicts('small'))
  .action(runSections)
  .parseAsync()
