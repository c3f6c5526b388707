/** Finds the sentences of a message that a cut should spare. A miss costs no more than the plain cut would. */
import type { Stretch } from '../text/fit.ts'

const SENTENCE = /(?:[^.!?。！？\n]|[.!?](?=\w)){1,240}[.!?。！？]?/gu
/** Words that forbid, demand or take back. */
const BINDS = new RegExp(
  [
    /\b(?:never|always|must|rule|do not|don['’]?t|may not|not allowed|no (?:longer|more)|any ?more|stop|from now on)\b/,
    /\b(?:forbid|withdraw|revok|take (?:\w+ )?back|nie(?:mals)?\b|immer|nicht mehr|verboten|jamais|toujours|interdit|nunca|siempre|sempre|ya no)/,
    /никогда|всегда|нельзя|больше не|запрещ|不[要许准得能再允]|别再|禁止|必须|务必|一律|以后|[撤收]回|规则|ないで|必ず|하지 ?마|금지|반드시/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'i',
)

export function rulesIn(text: string): Stretch[] {
  return Array.from(text.matchAll(SENTENCE))
    .filter(([sentence]) => BINDS.test(sentence))
    .map(({ 0: sentence, index }) => [index, index + sentence.length])
}

/** The first of `rules` that have `chars` between them. */
export function rulesWithin(rules: readonly Stretch[], chars: number): Stretch[] {
  return rules.filter(([start, end]) => end - start <= chars && (chars -= end - start) >= 0)
}
