/** What one compaction teaches about its route. */
import { BoundedMap } from '../bounded-map.ts'
import { instructionOf } from '../dsh/shapes.ts'
import type { Choice } from '../request/first-form.ts'
import { cachedTokens, uncachedTokens } from '../usage.ts'
import { type Attempt, type CampaignResult, refusedForms } from './attempts.ts'

/** A passing fault can look like a refusal, so a refused form gets another chance after this long. */
const REFUSAL_MEMORY_MS = 60 * 60_000
/** Providers cache in blocks, so even a perfect hit leaves a tail. */
const CACHE_BLOCK_TOKENS = 256

export interface Lesson extends Choice {
  expiresAt: number
  refusesNone?: boolean
}

/** Whether over half of the history was prefilled. Schemas and system prompt may hit while the messages miss. */
function missedCache({ request, reply: { usage } }: Attempt): boolean {
  if (usage === undefined) return false
  const size = (value: unknown): number => JSON.stringify(value ?? '').length
  const messages = size(request.messages)
  const instruction = size(instructionOf(request))
  const allowedShare = (messages + instruction) / 2 / (messages + size(request.tools) + size(request.system))
  const uncached = uncachedTokens(usage)
  return uncached > allowedShare * (uncached + cachedTokens(usage)) + CACHE_BLOCK_TOKENS
}

/** @param cacheWasWarm - the session's main requests hit this route's cache, and nothing has since broken it. */
export function lessonFrom({ attempts, last }: CampaignResult, cacheWasWarm: boolean, now: number): Lesson | undefined {
  const [first = last] = attempts
  const worked = last.outcome.kind === 'summary' ? last.plan.form : undefined
  // A form that was refused only once a correction was added had been accepted before.
  const wasRefused = refusedForms(attempts.filter(({ plan }) => !plan.correction)).includes(first.plan.form)
  if (wasRefused && worked !== undefined && worked !== first.plan.form) {
    const refused = { none: 'toolChoice none', plain: 'a warm request', gate: 'a request without tools' }[
      first.plan.form
    ]
    return {
      form: worked,
      why: `the route refused ${refused}`,
      expiresAt: now + REFUSAL_MEMORY_MS,
      refusesNone: first.plan.form !== 'gate',
    }
  }
  if (cacheWasWarm && first.plan.form === 'none' && missedCache(first)) {
    return { form: 'plain', why: 'toolChoice none missed the cache on this route', expiresAt: Infinity }
  }
  return undefined
}

export class RouteLessons {
  readonly #lessons = new BoundedMap<string, Lesson>()

  recall(route: string, now: number): Lesson | undefined {
    const lesson = this.#lessons.get(route)
    return lesson !== undefined && lesson.expiresAt > now ? lesson : undefined
  }

  learn(route: string, lesson: Lesson): void {
    this.#lessons.set(route, lesson)
  }
}
