/** Looks for facts in a text. It shares no code with the condenser, so that it can check it. */
import { stripVTControlCharacters } from 'node:util'

/** Writes out `src/{a.ts, b.ts}` and `a.ts:3,9:` in full, as a reader would understand them. */
function ungrouped(text: string): string {
  const each = (_: string, shared: string, list: string): string =>
    list
      .split(/, ?/)
      .map((item) => shared + item)
      .join('\n')
  return text.replace(/(\S*\/)\{([^{}\n]*)\}/g, each).replace(/(\S+:)(\d+(?:,\d+)+)/g, each)
}

/** A fact counts only if it stands there whole. Colour and the amount of spacing are ignored. */
export function factsIn(text: string, facts: readonly string[]): string[] {
  const plain = stripVTControlCharacters(text).replace(/[ \t]+/g, ' ')
  const readable = `${plain}\n${ungrouped(plain)}`
  return facts.filter((fact) => readable.includes(fact))
}
