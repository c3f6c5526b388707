/** Tells a reply that the window cut short from one that met a cap. For the first, no overflow error would ever come. */
import * as size from '../../session/size.ts'
import type { Request, Usage } from '../../session/types.ts'

/** A reply that is cut this short is of no use to anybody. */
export const USELESS_REPLY_TOKENS = 50

export function cutByWindow(request: Request, usage: Usage | undefined, windowTokens: number): boolean {
  const written = usage?.outputTokens ?? 0
  if (written >= Math.min(size.RESERVED_TOKENS, 0.9 * (request.maxTokens ?? Infinity))) return false
  // A cap is a round number. What a window leaves is not.
  const isRound = written % 50 === 0 || written % 128 === 0
  if (isRound && written >= USELESS_REPLY_TOKENS) return false

  const estimated = size.tokensOf(request)
  const counted = usage === undefined ? 0 : size.inputTokens(usage)
  // The server's own window is a round number too, and may be smaller than the declared one.
  if (counted > estimated / 2 && (counted + written + 1) % 1024 <= 2) return true
  const prompt = Math.max(size.ADAPTER_MARGIN * estimated, size.believedTokensOf(request, usage))
  return written >= size.outputRoom(windowTokens, prompt)
}
