/** Arithmetic on token usage. */
import type { Usage } from './types.ts'

/** Undefined if no attempt reported usage. A count that none reported stays absent. */
export function totalUsage(usages: readonly (Usage | undefined)[]): Usage | undefined {
  const reported = usages.filter((usage) => usage !== undefined)
  if (reported.length === 0) return undefined
  const total: Usage & Record<string, number> = { inputTokens: 0, outputTokens: 0 }
  for (const [field, count] of reported.flatMap((usage) => Object.entries(usage))) {
    if (Number.isFinite(count)) total[field] = (total[field] ?? 0) + count
  }
  return total
}

export function uncachedTokens(usage: Usage): number {
  return usage.inputTokens + (usage.cacheWriteTokens ?? 0)
}

export function cachedTokens(usage: Usage): number {
  return usage.cacheReadTokens ?? 0
}

export const inputTokens = (usage: Usage): number => uncachedTokens(usage) + cachedTokens(usage)
