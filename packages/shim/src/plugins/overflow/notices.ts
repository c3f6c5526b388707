/** What the user reads of a large request that is refused while a small one is answered. */
import type { Notice } from '../../host/chat.ts'
import { routeName } from '../../options/route.ts'
import { providerWords } from '../../session/errors.ts'
import { imagesIn } from '../../session/messages.ts'
import type { LlmFailure, Request } from '../../session/types.ts'
import { counted, formatNumber } from '../../text/counted.ts'
import { escapeControls, quoted } from '../../text/escape.ts'

const roundDown = (tokens: number, unit: number): number => Math.floor(tokens / unit) * unit

export function waitingNotice(failure: LlmFailure): Notice {
  return {
    headline: 'Waiting for the provider, about a minute. If you stop the turn, your history is kept.',
    why: `It answers a short request, and refuses yours with ${quoted(providerWords(failure.message))}. That may be throttling, which passes.`,
    isProblem: false,
  }
}

/**
 * The limit may be one of tokens, images, bytes or messages, so the advice has an "if".
 * @param answered - the tokens of the largest request that was answered, or 0 if none was.
 */
export function overflowNotice(request: Request, failure: LlmFailure, refused: number, answered: number): Notice {
  const images = request.messages.flatMap(imagesIn).length
  const size = `${formatNumber(roundDown(refused, 100))} tokens${images > 0 ? ` and ${counted(images, 'image')}` : ''}`
  const why = [
    `${escapeControls(routeName(request))} kept refusing a request of about ${size} with ${quoted(providerWords(failure.message))}.`,
    'It answered the same request without the older history.',
    `If its limit is one of tokens, set contextWindow to ${roundDown(answered || 0.8 * refused, 1000)} in dsh's settings for the model.`,
  ]
  return {
    headline: 'The provider takes less than dsh expects, so dsh compacts now.',
    why: why.join(' '),
    isProblem: true,
  }
}
