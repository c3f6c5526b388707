/** The cl100k_base vocabulary in GGUF's spelling, so that the constructed model counts tokens as a real one does. */
import ranks from 'gpt-tokenizer/bpeRanks/cl100k_base'

const isPrintable = (byte: number): boolean => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173)
const BYTES = Array.from({ length: 256 }, (_, byte) => byte)
const UNPRINTABLE = BYTES.filter((byte) => !isPrintable(byte))
const SPELLINGS = BYTES.map((byte) => String.fromCharCode(isPrintable(byte) ? byte : 256 + UNPRINTABLE.indexOf(byte)))

/** GPT-2's way to write each byte as one printable character. */
export function spell(token: string | number[]): string {
  return Array.from(Buffer.from(token), (byte) => SPELLINGS[byte]).join('')
}

export function baseVocabulary(): { tokens: string[]; merges: string[] } {
  const tokens = ranks.map(spell)
  const known = new Set(tokens)
  // Any two tokens that join into a third merge at that one's rank.
  const merges = tokens.flatMap((token) =>
    Array.from(token, (_, at) => [token.slice(0, at), token.slice(at)])
      .filter((halves) => halves.every((half) => known.has(half)))
      .map((halves) => halves.join(' ')),
  )
  return { tokens, merges }
}
