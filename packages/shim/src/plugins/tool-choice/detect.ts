/** Feature detection for `toolChoice`. */
import type { Route } from '../../session/types.ts'

/**
 * Whether a route puts `toolChoice` on the wire. Only its adapter knows: a stock one drops the field silently, even
 * when the rest of dsh is patched.
 * @param llm - dsh's `ctx.llm`, stock or patched.
 */
export function supportsToolChoice(llm: object, { provider, model }: Route): boolean {
  try {
    const patched: { supportsToolChoice?(provider: string, model: string): unknown } = llm
    return patched.supportsToolChoice?.(provider, model) === true
  } catch {
    // An adapter that cannot say is not known to carry it, and the gate works on every route.
    return false
  }
}
