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

/** How many lines at the end of a reply are searched for a call behind a sentence. */
const CLOSING_LINES = 4

export const hasMarkup = (text: string): boolean => ANYWHERE.test(text)
export const opensWithMarkup = (text: string): boolean => AT_START.test(text)
const opensCall = (line: string): boolean => opensWithMarkup(line) || CONTROL_TOKEN.test(line)

/** Whether a reply opens or ends with a call. Markup in code, in a sentence or between sections is only quoted. */
export function makesCall(lines: readonly string[]): boolean {
  if (opensCall(lines.find((line) => !isFence(line))?.trimStart() ?? '')) return true
  const prose = withoutCode(lines)
  const lastSection = prose.slice(prose.findLastIndex(isHeading) + 1)
  return lastSection.some(opensCall) || AFTER_SENTENCE.test(lastSection.slice(-CLOSING_LINES).join('\n'))
}

/** Long enough for every opener. Only this much of a line is kept, so the work per piece is bounded. */
const LINE_HEAD_CHARS = 128
/** A run of line ends, or the text between two runs. */
const LINE_PARTS = /[\n\r\u0085\u2028\u2029]+|[^\n\r\u0085\u2028\u2029]+/g

/** After such a line, markup may be a quotation or part of the reasoning. That is left to the judge. */
const opensBlock = (line: string): boolean =>
  isHeading(line) || isListItem(line) || opensFence(line) || /^\s*[<[◁]/.test(line)

/** What it finds depends on the text alone, not on how the text is cut into pieces. */
export class MarkupWatch {
  #lineHead = ''
  #sawText = false
  #undecidable = false

  /** Takes the next piece of text, and says whether a line has opened with markup, with only plain sentences before it. */
  sees(piece: string): boolean {
    for (const [part] of piece.matchAll(LINE_PARTS)) {
      if (this.#undecidable) return false
      if (LINE_END.test(part)) {
        this.#undecidable = opensBlock(this.#lineHead)
        this.#lineHead = ''
        continue
      }
      const added = this.#sawText ? part : part.trimStart()
      if (added === '' || this.#lineHead.length >= LINE_HEAD_CHARS) continue
      this.#sawText = true
      this.#lineHead += added.slice(0, LINE_HEAD_CHARS - this.#lineHead.length)
      if (opensWithMarkup(this.#lineHead)) return true
    }
    return false
  }
}
