/** The one estimate of tokens. It goes by UTF-8 bytes, which follow a tokenizer across scripts as characters do not. */

/** This estimate makes four letters of English a token, as dsh has it, and a Chinese character three quarters of one. */
const BYTES_PER_TOKEN = 4

export function tokensIn(text: string): number {
  return Buffer.byteLength(text) / BYTES_PER_TOKEN
}

export function bytesWithin(tokens: number): number {
  return Math.floor(tokens * BYTES_PER_TOKEN)
}

/** How many characters of such texts as `samples` fit into `tokens`. */
export function charsWithin(tokens: number, samples: readonly string[]): number {
  let chars = 1
  let bytes = 1
  for (const sample of samples) {
    chars += sample.length
    bytes += Buffer.byteLength(sample)
  }
  return Math.floor((bytesWithin(tokens) * chars) / bytes)
}

/** What even a thrifty tokenizer counts: it joins the letters of any script, and makes one token of any padding. */
export function fewestTokensIn(text: string): number {
  return text.replace(/[\s\p{P}\p{S}]{4,}/gu, ' ').length / BYTES_PER_TOKEN
}
