/**
 * Recognizes tool-call markup that leaked into text. No list of dialects is complete, so this names the cause and
 * stops a stream early; what keeps an unknown dialect out is that it is no summary.
 */
import { isFence, isHeading, isListItem, LINE_END, opensFence, withoutCode } from './markdown.ts'

/** In one case throughout, unlike the name of a component such as `<ToolCall>`. */
const CALL_WORDS = 'tool[_▁-]?(?:call|use|request|code)|function(?:[_▁-]call|=)|invoke[ >]|dsml|python_tag'
const OPENERS = [
  // Qwen, Hermes, GLM, DeepSeek, Kimi, MiniMax, Llama, Mistral, Gemma, LM Studio, and XML styles with any prefix.
  `[<[][^\\s<>[\\]]{0,24}(?:${CALL_WORDS}|${CALL_WORDS.toUpperCase()})`,
  // gpt-oss.
  /(?:<\|[a-z]{1,12}\|>[a-z ]{0,16}){0,3}\bto=functions\./.source,
  // A bare JSON call.
  /(?:\[\s?)?\{\s{0,8}"name":\s{0,8}"[^"]{0,64}",\s{0,8}"(?:arguments|parameters)"/.source,
].join('|')
const ANYWHERE = new RegExp(OPENERS)
const AT_START = new RegExp(`^(?:${OPENERS})`)
/** A call with its arguments right behind a finished sentence, where no sentence mentions it. */
const AFTER_SENTENCE = new RegExp(`[.!。！] ?(?:${OPENERS})[^\\s>\\]]{0,24}[>\\]]\\s{0,8}(?:\\{\\s?"|<function=)`)
/** A chat template's control token, which is how most new dialects open. One that ends the turn is harmless. */
const CONTROL_TOKEN = /^<[|｜‖]{1,2}(?!im_end|end|eot|eom|return)[^\s<>]{1,40}>/i

const CLOSING_LINES = 4

export const hasMarkup = (text: string): boolean => ANYWHERE.test(text)
const opensWithMarkup = (text: string): boolean => AT_START.test(text)
const opensCall = (line: string): boolean => opensWithMarkup(line) || CONTROL_TOKEN.test(line)

/** Whether a reply opens or ends with a call. Markup in code, in a sentence or between sections is only quoted. */
export function makesCall(lines: readonly string[]): boolean {
  if (opensCall(lines.find((line) => !isFence(line))?.trimStart() ?? '')) return true
  const prose = withoutCode(lines)
  const lastSection = prose.slice(prose.findLastIndex(isHeading) + 1)
  return lastSection.some(opensCall) || AFTER_SENTENCE.test(lastSection.slice(-CLOSING_LINES).join('\n'))
}

/** A call that leaks comes within a sentence or two. */
export const WATCHED_CHARS = 2000

/**
 * Whether a line opens with markup, with only plain sentences before it. No later text could excuse that, so a stream
 * may be stopped there. After a heading, a list or a fence, markup may be a quotation or part of the reasoning.
 */
export function leadsToMarkup(text: string): boolean {
  for (const line of text.slice(0, WATCHED_CHARS).trimStart().split(LINE_END)) {
    if (opensWithMarkup(line)) return true
    if (isHeading(line) || isListItem(line) || opensFence(line) || /^\s*[<[◁]/.test(line)) return false
  }
  return false
}
