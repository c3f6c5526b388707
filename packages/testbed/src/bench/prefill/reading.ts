/** What the agent reads: successive slices of the TypeScript compiler's source, which the lockfile pins. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { REPO_ROOT } from '../../paths.ts'

/** With line numbers added, a slice stays under the 8,192 characters at which dsh's pruner cuts it. */
const SLICE_CHARS = 6500
const PRUNED_SLICE_CHARS = 7700
const TOKENS_PER_SLICE = 2200
/** How far under the threshold the last step starts. */
const MARGIN_TOKENS = 300

export class Reading {
  readonly #source = readFileSync(join(REPO_ROOT, 'node_modules/typescript/lib/typescript.js'), 'utf8')
  #offset = this.#source.indexOf('function createTypeChecker(')
  #slices = 0
  readonly #withPrunedResult: boolean

  constructor(withPrunedResult: boolean) {
    this.#withPrunedResult = withPrunedResult
  }

  /**
   * A short slice stops the history just under dsh's threshold, so the next one passes it by more than the pruner saves.
   * @param tokensLeft - before dsh compacts.
   */
  nextSlice(tokensLeft: number): string {
    const isLastButOne = tokensLeft > 2 * MARGIN_TOKENS && tokensLeft < TOKENS_PER_SLICE + MARGIN_TOKENS
    const share = isLastButOne ? (tokensLeft - MARGIN_TOKENS) / TOKENS_PER_SLICE : 1
    const chars = ++this.#slices === 2 && this.#withPrunedResult ? PRUNED_SLICE_CHARS : SLICE_CHARS * share
    const start = this.#offset
    this.#offset = this.#source.indexOf('\n', start + chars) + 1
    return this.#source.slice(start, this.#offset)
  }
}
