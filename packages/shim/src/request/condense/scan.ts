/**
 * The one pass over every character. It finds each line's shape, and the cues that say which patterns are worth trying
 * on it: trying them all on every line would take most of the condenser's time.
 */

/** Bits of `Scan.cues`. The rest are the caller's. */
export const HAS_LETTER = 1
export const HAS_DIGIT = 2
export const HAS_SLASH = 4
export const HAS_NON_ASCII = 8
export const FIRST_FREE_CUE = 16

/** A character outside ASCII may be anything, so it cues every pattern. */
const NON_ASCII_CUES = 0xff & ~(HAS_LETTER | HAS_DIGIT)

/** One lookup per character. Bits 0-7: its cues; 8-15: how cues spell it; 30: a digit; 31: a letter or a digit. */
const TRAITS = Int32Array.from({ length: 129 }, (_, code) => {
  const character = String.fromCharCode(code).toLowerCase()
  const spelling = character.replace(/\d/, '0').charCodeAt(0) << 8
  if (/\d/.test(character)) return HAS_DIGIT | spelling | (3 << 30)
  if (/[a-z]/.test(character)) return HAS_LETTER | spelling | (1 << 31)
  return code === 128 ? NON_ASCII_CUES : (/[/\\]/.test(character) ? HAS_SLASH : 0) | spelling
})

function slotOf(lastFour: number): number {
  return Math.imul(lastFour, 0x1e3779b1) >>> 16
}

/** A cue is four characters, in lower case and with `0` for any digit. A shorter one counts at a line's start only. */
export function cueTable(cuesByBit: Iterable<[bit: number, cues: readonly string[]]>): Uint8Array {
  const table = new Uint8Array(1 << 16)
  for (const [bit, cues] of cuesByBit) {
    for (const cue of cues) {
      const slot = slotOf([...cue].reduce((lastFour, character) => (lastFour << 8) | character.charCodeAt(0), 0))
      table[slot] = (table[slot] as number) | bit
    }
  }
  return table
}

export interface Scan {
  /** A hash that is blind to padding and to words with a digit, such as times and ids. A collision demotes a line. */
  shape: number
  /** May hold too many bits, never too few. */
  cues: number
}

/** Reading these is several times faster than `charCodeAt` on strings of mixed representations. */
export function codeUnits(text: string): Uint16Array {
  const { buffer, byteOffset } = Buffer.from(text, 'utf16le')
  return new Uint16Array(buffer, byteOffset, text.length)
}

export function scan(units: Uint16Array, start: number, end: number, table: Uint8Array): Scan {
  const traitsOf = TRAITS
  let cues = 0
  let lastFour = 0
  let hash = 1
  let hashBeforeWord = 1
  let inNumber = 0
  for (let index = start; index < end; index++) {
    const code = units[index] as number
    const traits = traitsOf[code < 128 ? code : 128] as number
    lastFour = (lastFour << 8) | ((traits >> 8) & 0xff)
    cues |= traits | (table[slotOf(lastFour)] as number)
    // Padding is left out of the shape.
    if ((lastFour & 0xffff) === 0x2020) continue

    // These masks, all ones or all zeros, stand in for branches, which text makes unpredictable.
    const inWord = traits >> 31
    inNumber = (inNumber | ((traits << 1) >> 31)) & inWord
    const mixed = ((hash << 5) - hash + code) | 0
    hash = mixed ^ ((mixed ^ hashBeforeWord) & inNumber)
    hashBeforeWord = hash ^ ((hash ^ hashBeforeWord) & inWord)
  }
  // 30 bits fit V8's small integers, which a Map holds without allocating.
  return { shape: hash & 0x3fffffff, cues: cues & 0xff }
}
