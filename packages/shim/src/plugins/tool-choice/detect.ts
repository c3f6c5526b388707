/** Feature detection for `toolChoice`. */
import type { Route } from '../../session/types.ts'

/** The patches add these to dsh's `ctx.llm`, which passes them on to the route's adapter. */
type Query = 'supportsToolChoice' | 'toolChoiceKeepsCache'

/** Anything but a yes is a no: the gate and dsh's own request work on every route. */
function adapterSays(query: Query, llm: object, { provider, model }: Route): boolean {
  try {
    const patched: Partial<Record<Query, (provider: string, model: string) => unknown>> = llm
    return patched[query]?.(provider, model) === true
  } catch {
    return false
  }
}

/**
 * Whether a route puts `toolChoice` on the wire. Only its adapter knows: a stock one drops the field silently, even
 * when the rest of dsh is patched.
 * @param llm - dsh's `ctx.llm`, stock or patched.
 */
export function supportsToolChoice(llm: object, route: Route): boolean {
  return adapterSays('supportsToolChoice', llm, route)
}

/** Whether the provider's cache is known to survive `none`. Some providers drop the schemas from the prompt. */
export function noneKeepsCache(llm: object, route: Route): boolean {
  return adapterSays('toolChoiceKeepsCache', llm, route)
}
