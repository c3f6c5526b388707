/** Reads a provider's error by its code and status. Of its words and numbers, only a stated delay is read. */
import { excerptOf, inOneLine } from '../text/escape.ts'
import { inputTokens, isAbsurd, tokensOf } from './size.ts'
import type { Finish, LlmFailure, Request, Usage } from './types.ts'

export const OVERFLOW = 'CONTEXT_WINDOW_EXCEEDED'

/** The pi-ai adapter gives the status only in the message: first, or in brackets behind the provider's name. */
const STATUS = /^(?:\D{0,40}(?:\(|HTTP ))?([45]\d\d)(?![\w.]| ?(?:ms|s|seconds?)\b)/
const DELAY = /(?<![\w.])(\d{1,3}(?:\.\d+)?) ?(?:s\b|sec|秒)/

/** 0 where there is none. */
export function statusOf({ status, message }: LlmFailure): number {
  return status ?? Number(STATUS.exec(message)?.[1] ?? 0)
}

/** Throttling lets a small request through where a large one must wait. */
export function isThrottling(error: LlmFailure): boolean {
  return statusOf(error) === 429 || error.code === 'QUOTA' || error.code === 'RATE_LIMIT'
}

/** The pi-ai adapter drops `Retry-After`, but a provider that throttles often says it in the message too. */
export function statedDelayMs(error: LlmFailure): number {
  if (error.providerRetryAfterMs !== undefined) return error.providerRetryAfterMs
  return isThrottling(error) ? 1000 * Number(DELAY.exec(error.message)?.[1] ?? 0) : 0
}

const MESSAGE_FIELD = /"message"\s*:\s*("(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*")/u

/** An error as a person reads it, short and safe to print. Of the JSON that adapters pass on, only the message is kept. */
export function providerWords(error: string): string {
  const jsonStart = error.indexOf('{')
  const field = jsonStart < 0 ? undefined : MESSAGE_FIELD.exec(error.slice(jsonStart))?.[1]
  const words =
    field === undefined ? error : error.slice(0, jsonStart).replace(/\[$/, '') + (JSON.parse(field) as string)
  return inOneLine(excerptOf(words))
}

/** Equal for two refusals that differ only in their counts and ids. */
export function errorKey(error: LlmFailure): string {
  const words = error.message.slice(0, 500).split(/([\w-]+)/)
  return `${statusOf(error)} ${words.filter((word) => !/\d/.test(word)).join('')}`
}

/** pi-ai takes a finished reply for an overflow when the reported input is over the window, however absurd that is. */
export function withoutFalseOverflow(
  finish: Finish,
  request: Request,
  usage: Usage | undefined,
  windowTokens: number,
): Finish {
  if (finish.failure?.code !== OVERFLOW || !usage?.outputTokens) return finish
  const estimated = tokensOf(request)
  return estimated < windowTokens && isAbsurd(inputTokens(usage), estimated) ? { kind: 'stop' } : finish
}
