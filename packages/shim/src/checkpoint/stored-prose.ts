/**
 * Tells a turn in the conversation from an account of it, in text that dsh saved unjudged and that lacks its sections. The
 * log holds no instruction and the two have one structure, so here alone words decide. Verdicts on stored sessions rest
 * on these patterns: do not extend them.
 */
import { labelOf, linesOf } from '../judge/markdown.ts'
import { tokensIn } from '../text/tokens.ts'

/** A heading for the task, in English or in another script. */
const TASK_TITLE =
  /^(?:\w+ ){0,3}(?:goal|task|objective|request|intent)s?(?: (?:and|&) \w+)?$|[请請诉需要]求|意[图圖図]|目[标標]|^.{0,2}任[务務]|요청|목표|запрос|цель/i
const STATES_TASK =
  /(?<!as the )\buser(?:['’]s (?:\w+ )?(?:goal|request|task)|(?: has| had| is| \w+ly| first)? (?:ask|request|want|need|instruct|working|trying))|(?:^|[:,] )\W{0,4}(?:(?:the|our|my) (?:\w+ )?)?(?:task|goal|objective|job)(?:\W{0,2}:| (?:is|was)\b(?! (?:now |already )?(?:complete|done|finished)))|\b(?:was|were) (?:asked|told) to\b|^the assistant (?:is|was|has)\b|用[户戶]|(?:任[务務]|目[标標])[是为為：:]|ユーザー|사용자|usu[aá]rio|utilisateur|utente|nutzer|пользователь/i
const STATES_PROGRESS = /\b(?:so far|(?<!in )progress|up to(?! date)|last)\b|目前|至今|正在/i
const STATES_REMAINDER = /\b(?:next|remain(?:s|ing)?|pending|still to)\b|下一|接下来|剩[余下]|尚未/i
const PERSONAL = /\b(?:I|me|[Yy]our?)\b|[我你您]/
const ANNOUNCES = /\b(?:i(?:['’]ll| will| need to| should|(?:['’]m| am) going to)|moving on)\b|我将|我现在/i
const TURNS_AWAY = /\blet(?: me(?! know)|['’]s)\b|让我|我来|我先/i
const REFUSES = /^(?:(?:i(?:['’]m| am) )?sorry\b|i can(?:not|['’]t)|很?抱歉)/i
const LEAD_IN = /^(?:#.{0,60}|.{0,100}[:：]\**\s*|(?=.{0,80}$).*(?:summar|checkpoint|总结|摘要).*)$/i
const SENTENCE_END = /(?<=[.!?])\s|(?<=[。！？])(?=.)|\n/
const OPENING_LINES = 4
/** Text with fewer sentences and fewer tokens is a passing remark. */
const MIN_ACCOUNT = { sentences: 3, tokens: 50 }

/** @param calledTool - a call stood beside the text, which makes a turn the likelier. */
export function isTurn(text: string, calledTool: boolean): boolean {
  const lines = linesOf(text)
  const [opening = '', ...rest] = lines
  const titles = lines.slice(0, OPENING_LINES).map((line) => labelOf(line)?.title ?? '')
  if (rest.length > 0 && titles.some((title) => TASK_TITLE.test(title))) return false

  const hasLeadIn = rest.length > 0 && LEAD_IN.test(opening) && !STATES_TASK.test(opening)
  const body = (hasLeadIn ? rest : lines).join('\n').trim()
  const sentences = body.split(SENTENCE_END)
  const first = sentences[0] ?? ''
  const last = sentences.at(-1) ?? ''
  if (REFUSES.test(first) || ANNOUNCES.test(first) || TURNS_AWAY.test(first) || TURNS_AWAY.test(last)) return true

  const hasSentences = sentences.length >= MIN_ACCOUNT.sentences
  const hasLength = tokensIn(text) >= MIN_ACCOUNT.tokens
  if (!calledTool && (hasSentences || hasLength)) return false
  if (ANNOUNCES.test(last) || (calledTool && !(hasSentences && hasLength))) return true
  if (sentences.slice(0, 2).some((sentence) => STATES_TASK.test(sentence))) return false
  if (calledTool && (body.includes('\n') || PERSONAL.test(body))) return true
  return !(STATES_PROGRESS.test(text) && STATES_REMAINDER.test(text))
}
