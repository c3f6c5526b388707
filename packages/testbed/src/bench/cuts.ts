/** The ways to fit a tool result into a budget that the benchmarks compare. */
import { condense } from 'dsh-tool-choice'

export const BUDGET = 2000

export const condensed = (text: string): string => condense(text, BUDGET)

export const headAndTail = (text: string): string =>
  text.length > BUDGET ? `${text.slice(0, BUDGET / 2 - 1)}\n${text.slice(-BUDGET / 2)}` : text
