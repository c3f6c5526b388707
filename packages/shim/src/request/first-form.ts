/** Chooses the form of the first request. */
import type { Strategy } from '../config.ts'
import type { Request } from '../dsh/types.ts'
import type { Form } from './build.ts'

export interface Choice {
  form: Form
  /** For the log line. */
  why: string
}

export interface RouteFacts {
  strategy: Strategy
  supportsToolChoice: boolean
  /** What earlier compactions found out about the route. */
  lesson?: Choice
}

export function firstForm(request: Request, { strategy, supportsToolChoice, lesson }: RouteFacts): Choice {
  if (strategy === 'gate') return { form: 'gate', why: 'strategy is gate' }
  // Tool messages without tools make some adapters send `tools: []`. Without those, the gate changes nothing.
  if (!request.tools?.length) return { form: 'gate', why: 'the request has no tools' }
  if (strategy === 'cache-first') return { form: 'plain', why: 'strategy is cache-first' }
  if (lesson !== undefined) return lesson
  return supportsToolChoice
    ? { form: 'none', why: 'the route supports toolChoice' }
    : { form: 'gate', why: 'the route does not support toolChoice' }
}
