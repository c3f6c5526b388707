/** Finds a way to ask a model for less reasoning. */
import type { ReasoningInfo } from '../dsh/types.ts'

/** Effort ids belong to each adapter, and their listed order is for display only. These are the known low ones. */
const LOW_EFFORTS = ['off', 'none', 'minimal', 'low']

/** The model's lowest effort, unless the request already runs at it. */
export function lowerEffort(info: ReasoningInfo | undefined, requested: string | undefined): string | undefined {
  const lowest = LOW_EFFORTS.find((id) => info?.efforts.some((effort) => effort.id === id))
  return lowest === (requested ?? info?.defaultEffort) ? undefined : lowest
}
