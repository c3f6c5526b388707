/** Looks for facts in a text. It shares no code with the condenser, so that it can check it. */
import { stripVTControlCharacters } from 'node:util'

/** Without colour, and with one space for any spacing. */
export const plain = (text: string): string => stripVTControlCharacters(text).replace(/[ \t]+/g, ' ')

/** A fact counts only if it stands there whole. */
export function factsIn(text: string, facts: readonly string[]): string[] {
  const readable = plain(text)
  return facts.filter((fact) => readable.includes(fact))
}
