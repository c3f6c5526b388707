/** Every case, in the order of `docs/cases.md`. */
import { BURSTS } from './cases/bursts.ts'
import type { Case } from './cases/case.ts'
import { COST } from './cases/cost.ts'
import { ERRORS } from './cases/errors.ts'
import { EVIDENCE, FIGURES } from './cases/evidence.ts'
import { NEIGHBOURS } from './cases/neighbours.ts'
import { RECORD } from './cases/record.ts'
import { BAD_SUMMARIES, GOOD_SUMMARIES } from './cases/replies.ts'
import { AS_SHIPPED, SURVIVAL } from './cases/survival.ts'
import { TOOL_CALLS } from './cases/tool-calls.ts'

const cases = {
  ...TOOL_CALLS,
  ...SURVIVAL,
  ...RECORD,
  ...AS_SHIPPED,
  ...BURSTS,
  ...GOOD_SUMMARIES,
  ...BAD_SUMMARIES,
  ...ERRORS,
  ...EVIDENCE,
  ...FIGURES,
  ...COST,
  ...NEIGHBOURS,
}

export type CaseName = keyof typeof cases
export const CASES: Record<CaseName, Case> = cases
export const CASE_NAMES = Object.keys(CASES) as CaseName[]
