/**
 * Recognizes tool-call markup that leaked into text. No list of dialects is complete, so this names the cause and
 * stops a stream early; what keeps an unknown dialect out is that it is no checkpoint.
 */
import { isListItem, type Line, withoutCodeSpans } from './markdown.ts'

const OPENERS = [
  // Qwen, Hermes, GLM, DeepSeek, Kimi, MiniMax, Llama, Mistral, Gemma, LM Studio, and XML styles with any prefix.
  /[<[][^\s<>[\]]{0,24}(?:tool[_▁-]?(?:call|use|request|code)|function(?:[_▁-]call|=)|invoke[\s>]|DSML|python_tag)/,
  // gpt-oss.
  /(?:<\|[a-z]{1,12}\|>[a-z ]{0,16}){0,3}\bto=functions\./,
  // A bare JSON call.
  /(?:\[\s?)?\{\s{0,8}"name":\s{0,8}"[^"]{0,64}",\s{0,8}"(?:arguments|parameters)"/,
]
  .map(({ source }) => source)
  .join('|')
const ANYWHERE = new RegExp(OPENERS, 'i')
const AT_START = new RegExp(`^(?:${OPENERS})`, 'i')
/** A tag with arguments behind it, unlike one that a sentence mentions. */
const WITH_PAYLOAD = new RegExp(`(?:${OPENERS})[^\\s>\\]]{0,24}[>\\]]\\s{0,8}(?:[{[]|<(?!/)|\\w{1,64}[<{[(:])`, 'i')
/** A chat template's control token, which is how most new dialects open. One that ends the turn is harmless. */
const CONTROL_TOKEN = /^<[|｜‖]{1,2}(?!im_end|end|eot|eom|return)[^\s<>]{1,40}>/i

export const hasMarkup = (text: string): boolean => ANYWHERE.test(text)
export const opensWithMarkup = (text: string): boolean => AT_START.test(text)

/** Whether the lines make a call. A summary may quote markup as code or mention it in a bullet. */
export function leaksMarkup(lines: readonly Line[]): boolean {
  const first = lines.find(({ text, kind }) => kind !== 'fence' && text.trim() !== '')
  if (first !== undefined && opensWithMarkup(first.text.trimStart())) return true
  const lastItem = lines.findLastIndex(({ text, kind }) => kind === 'prose' && isListItem(text))
  return lines.some(({ text, kind }, index) => {
    if (kind !== 'prose') return false
    if (opensWithMarkup(text) || CONTROL_TOKEN.test(text)) return true
    const isQuotation = /^[\s>]/.test(text) || (isListItem(text) && index < lastItem)
    const prose = isQuotation ? '' : withoutCodeSpans(text)
    return hasMarkup(prose) && WITH_PAYLOAD.test(`${prose}\n${lines[index + 1]?.text ?? ''}`)
  })
}
