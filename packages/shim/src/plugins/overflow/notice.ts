/** What the user reads when an error has proved to be an overflow. */
import type { Notice } from '../../host/chat.ts'
import { routeName } from '../../options/route.ts'
import { providerWords } from '../../session/provider-words.ts'
import type { LlmFailure, Route } from '../../session/types.ts'
import { formatNumber } from '../../text/counted.ts'
import { escapeControls, excerptOf, inOneLine, quoted } from '../../text/escape.ts'

const roundDown = (tokens: number, unit: number): number => Math.floor(tokens / unit) * unit

/** @param answeredTokens - of the largest request that was answered, or 0 if none was. */
export function overflowNotice(
  route: Route,
  failure: LlmFailure,
  refusedTokens: number,
  answeredTokens: number,
): Notice {
  const window = roundDown(answeredTokens || 0.8 * refusedTokens, 1000)
  const why = [
    `${escapeControls(routeName(route))} kept refusing a request of about ${formatNumber(roundDown(refusedTokens, 100))} tokens with ${quoted(inOneLine(excerptOf(providerWords(failure.message))))}.`,
    'It answered the same request without the older history.',
  ]
  if (answeredTokens > 0)
    why.push(`The largest that it has answered had about ${formatNumber(roundDown(answeredTokens, 100))} tokens.`)
  why.push("contextWindow is in dsh's settings for the model.")
  return {
    headline: `The server takes less than dsh expects, so dsh compacts now. Set contextWindow to ${window}.`,
    why: why.join(' '),
    isProblem: true,
  }
}
