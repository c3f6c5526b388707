/** Separates reasoning that a server left in the text, between think tags, from the answer. */
import { isListItem, LINE_END, opensFence, withoutCodeSpans } from './markdown.ts'

const TAG = '(?:\\w{1,12}:)?(?:think|thinking|thought|reasoning)'
const OPEN = `<${TAG}>|\\[think\\]|◁think▷|<\\|channel\\|?>(?:analysis|thought)`
const CLOSE = `</${TAG}>|\\[/think\\]|◁/think▷|<channel\\|>|<\\|channel\\|>final<\\|message\\|>`
const OPEN_ANYWHERE = new RegExp(OPEN, 'i')
const OPEN_AT_START = new RegExp(`^ {0,3}(?:${OPEN})`, 'i')
const CLOSE_ANYWHERE = new RegExp(CLOSE, 'i')

export const opensReasoning = (line: string): boolean => OPEN_AT_START.test(line)

/** Some chat templates open the reasoning in the prompt, so the reply has only the closing tag. */
function closesUnopenedReasoning(line: string): boolean {
  const prose = withoutCodeSpans(line)
  const close = CLOSE_ANYWHERE.exec(prose)
  if (close === null || OPEN_ANYWHERE.test(prose)) return false
  const before = prose.slice(0, close.index)
  const endsLine = prose.slice(close.index + close[0].length).trim() === ''
  const isMention = /[\s"'(/]$/.test(before) && (isListItem(line) || !endsLine)
  return !isMention
}

/** With no reasoning in it, `text` comes back unchanged as the answer. A tag that is quoted or mentioned is no tag. */
export function splitReasoning(text: string): { reasoning: string | undefined; answer: string } {
  let reasoning: string[] | undefined
  let answer: string[] = []
  let thinking = false
  let fenced = false
  for (let line of text.trimStart().split(LINE_END)) {
    if (!thinking && !fenced && opensReasoning(line)) {
      thinking = true
      line = line.replace(OPEN_AT_START, '')
    } else if (!thinking && !fenced && closesUnopenedReasoning(line)) {
      thinking = true
      ;(reasoning ??= []).push(answer.join('\n'))
      answer = []
    }
    if (thinking) {
      const close = CLOSE_ANYWHERE.exec(line)
      ;(reasoning ??= []).push(line.slice(0, close?.index))
      if (close === null) continue
      thinking = false
      line = line.slice(close.index + close[0].length)
    }
    if (opensFence(line)) fenced = !fenced
    answer.push(line)
  }
  if (reasoning === undefined) return { reasoning, answer: text }
  return { reasoning: reasoning.join('\n').trim(), answer: answer.join('\n').trim() }
}
