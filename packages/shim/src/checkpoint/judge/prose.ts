/** Tells an account of a conversation from a turn in it, for text that has no sections to go by. */

const REFUSAL =
  /^[\s>*_-]{0,8}(?:(?:i(?:['’]m| am) )?sorry\b|i(?:['’]m| am) (?:unable|not able|afraid)|i (?:can(?:not|['’]t)|won['’]t|apologi[sz]e)|as an ai\b|unfortunately,? i\b|很?抱歉|对不起|我无法|我不能|申し訳|lo siento|désolé|es tut mir leid|извините)/i
const NEXT_TURN =
  /\b(?:let me|let['’]s|i(?:['’]ll| will| need to| should|(?:['’]m| am) going to)|(?:how|what) (?:can|should) i|(?:would|do) you (?:like|want)|(?:could|can) you|wants me to|moving on)\b|让我|我来|我将|我先|我现在/i
const ACKNOWLEDGEMENT =
  /^\W{0,4}(?:sure|ok(?:ay)?|got it|understood|done|great|thanks?|certainly|of course|好的)[,.!，。！]/i
const SHORT_REPLY_CHARS = 200
const MIN_WORDS = 3

export const isRefusal = (text: string): boolean => REFUSAL.test(text)

function withoutLeadIn(text: string): string {
  const [, first = '', rest] = /^([^\n]{0,200})\n\s*(\S[^]*)?/.exec(text) ?? []
  return rest !== undefined && /[:：]\s*$|summar|checkpoint|总结|摘要/i.test(first) ? rest : text
}

/** Counts plain words, which call syntax has few of. Scripts written without spaces count two characters a word. */
function wordCount(text: string): number {
  const spaced = text.match(/(?<!\S)[\p{L}\p{M}'’-]+[.,;:!]?(?!\S)/gu)?.length ?? 0
  return spaced + (text.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu)?.length ?? 0) / 2
}

/** For an instruction that prescribes no form: some words that are no refusal, question or next turn. */
export function readsAsSummary(answer: string): boolean {
  if (isRefusal(answer.trimStart())) return false
  const text = withoutLeadIn(answer.trim())
  const opening = text.slice(0, 10 * SHORT_REPLY_CHARS)
  const [firstSentence = ''] = opening.split(/[.!?]\s|[。！？\n]/, 1)
  if (isRefusal(text) || wordCount(opening) < MIN_WORDS || NEXT_TURN.test(firstSentence)) return false
  if (text.length > SHORT_REPLY_CHARS) return true
  return !NEXT_TURN.test(text) && !/[?？:：]$/.test(text) && !ACKNOWLEDGEMENT.test(text)
}

/** For a model that ignores dsh's sections: it must still say what the user wants and where the work stands. */
export function readsAsHandover(answer: string): boolean {
  const text = withoutLeadIn(answer.trim())
  return (
    text.length > SHORT_REPLY_CHARS &&
    /\buser(?: has| had)? (?:asked|requested|wants|wanted)\b|\buser['’]s (?:goal|request|task)\b/i.test(text) &&
    /\b(?:next step|remain(?:s|ing)?|pending|so far|in progress)\b/i.test(text) &&
    !NEXT_TURN.test(text) &&
    !isRefusal(answer.trimStart())
  )
}
