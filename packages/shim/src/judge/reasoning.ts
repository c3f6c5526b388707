/** Takes off the reasoning that a server left at the start of the text, between think tags. */
import { isHeading } from './markdown.ts'

const TAG = '(?:\\w{1,12}:)?(?:think|thinking|thought|reasoning)'
const OPEN = `<${TAG}>|\\[think\\]|◁think▷|<\\|channel\\|?>(?:analysis|thought)`
const CLOSE = `</${TAG}>|\\[/think\\]|◁/think▷|<channel\\|>|<\\|channel\\|>final<\\|message\\|>`
const OPENS = new RegExp(`^\\s*(?:${OPEN})`, 'i')
const CLOSES = new RegExp(CLOSE, 'i')
/** Between sentences or right before a heading, where no sentence mentions it. */
const STANDS_APART = new RegExp(
  `(?<=^|[.!?。！？])(?:${CLOSE})(?! ?[^\\s#])|(?:${CLOSE})(?=\\s{0,8}#)|(?<=\\.)(?:${CLOSE})(?! )`,
  'im',
)

interface Parts {
  reasoning?: string
  /** The end of the text, byte for byte. */
  answer: string
}

function splitAt(text: string, close: RegExpExecArray | null): Required<Parts> {
  if (close === null) return { reasoning: text.trim(), answer: '' }
  return { reasoning: text.slice(0, close.index).trim(), answer: text.slice(close.index + close[0].length).trimStart() }
}

/**
 * Some chat templates open the reasoning in the prompt, so a lone closing tag counts too, unless it would part a
 * summary from its beginning.
 */
export function splitReasoning(text: string, beginsSummary: (text: string) => boolean): Parts {
  if (OPENS.test(text)) {
    const inside = text.replace(OPENS, '')
    return splitAt(inside, CLOSES.exec(inside))
  }
  const close = STANDS_APART.exec(text)
  if (close === null || isHeading(text)) return { answer: text }
  const parts = splitAt(text, close)
  if (parts.answer === '' || beginsSummary(parts.answer)) return parts
  const isQuoted = /^(?:```|~~~)/.test(parts.answer)
  if (isQuoted || beginsSummary(parts.reasoning)) return { answer: text }
  return parts
}
