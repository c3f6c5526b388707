/** What the agent reads: successive slices of the TypeScript compiler's source, which the lockfile pins. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { REPO_ROOT } from '../../paths.ts'

/** With line numbers added, one is under and one over the 8,192 characters at which dsh's pruner cuts a result. */
const SLICE_CHARS = { kept: 6500, pruned: 8200 }

/** @param withPrunedResult - makes the second slice long enough to be pruned. */
export function* slices(withPrunedResult: boolean): Generator<string, never> {
  const source = readFileSync(join(REPO_ROOT, 'node_modules/typescript/lib/typescript.js'), 'utf8')
  for (let number = 1, start = source.indexOf('function createTypeChecker('); ; number++) {
    const end = source.indexOf('\n', start + SLICE_CHARS[withPrunedResult && number === 2 ? 'pruned' : 'kept']) + 1
    yield source.slice(start, end)
    start = end
  }
}
