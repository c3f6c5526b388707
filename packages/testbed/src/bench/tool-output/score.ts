/** Scores one captured output. */
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import type { Capture } from './capture.ts'
import { factsIn } from './facts.ts'
import { BUDGET } from './fixture.ts'

export type Status = 'GOOD' | 'SKIP' | 'FAIL'

export interface Tokens {
  raw: number
  condensed: number
}

export interface Score extends Capture {
  condensed: string
  status: Status
  /** ceil(bytes / 4). Unless the row is GOOD, `condensed` equals `raw`. */
  estimated: Tokens
  /** By the o200k_base tokenizer, under the same rule. */
  real: Tokens
  /** Facts kept by each way to meet the budget. */
  kept: { condensed: number; head: number; headAndTail: number }
  lost: string[]
}

const estimateTokens = (text: string): number => Math.ceil(Buffer.byteLength(text) / 4)

function statusOf(output: string, condensed: string): Status {
  if (condensed.trim() === '') return 'FAIL'
  return estimateTokens(condensed) < estimateTokens(output) ? 'GOOD' : 'SKIP'
}

/** @throws if the output lacks one of its facts, which means that the fixture or its command is broken. */
export function score(capture: Capture, condensed: string): Score {
  const { command, output, facts } = capture
  const missingFrom = (text: string): string[] => {
    const found = new Set(factsIn(text, facts))
    return facts.filter((fact) => !found.has(fact))
  }
  const [absent] = missingFrom(output)
  if (absent !== undefined) throw new Error(`\`${command}\` did not print "${absent}". It printed:\n${output}`)

  const status = statusOf(output, condensed)
  const tokens = (count: (text: string) => number): Tokens => ({
    raw: count(output),
    condensed: count(status === 'GOOD' ? condensed : output),
  })
  const keptBy = (text: string): number => factsIn(text, facts).length
  const ends = output.length > BUDGET ? `${output.slice(0, BUDGET / 2 - 1)}\n${output.slice(-BUDGET / 2)}` : output
  return {
    ...capture,
    condensed,
    status,
    estimated: tokens(estimateTokens),
    real: tokens(countTokens),
    kept: { condensed: keptBy(condensed), head: keptBy(output.slice(0, BUDGET)), headAndTail: keptBy(ends) },
    lost: missingFrom(condensed),
  }
}
