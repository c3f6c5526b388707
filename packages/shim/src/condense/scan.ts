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

const WORD = HAS_LETTER | HAS_DIGIT
/** A character outside ASCII may be anything, so it cues every pattern. */
const EVERY_CUE = 0xff & ~WORD

const ASCII = Array.from({ length: 128 }, (_, code) => String.fromCharCode(code))
const FOLDED = Uint8Array.from(ASCII, (character) => character.toLowerCase().replace(/\d/, '0').charCodeAt(0))
const CLASSES = Uint8Array.from(ASCII, (character) => {
  if (/[a-z]/i.test(character)) return HAS_LETTER
  return /\d/.test(character) ? HAS_DIGIT : /[/\\]/.test(character) ? HAS_SLASH : 0
})

const slotOf = (lastFour: number): number => Math.imul(lastFour, 0x9e3779b1) >>> 16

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
  /** A hash that is blind to spaces and to words with a digit, such as times and ids. A collision demotes a line. */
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
  let cues = 0
  let lastFour = 0
  let hash = 1
  let hashBeforeWord = 1
  let wordClasses = 0
  for (let index = start; index < end; index++) {
    const code = units[index] as number
    const classes = code < 128 ? (CLASSES[code] as number) : EVERY_CUE
    lastFour = (lastFour << 8) | (FOLDED[code & 127] as number)
    cues |= classes | (table[slotOf(lastFour)] as number)

    // Each mask is all ones or all zeros. They stand in for branches, which text makes unpredictable.
    const inWord = (0 - (classes & WORD)) >> 31
    wordClasses = (wordClasses | classes) & inWord
    const inNumber = (0 - (wordClasses & HAS_DIGIT)) >> 31
    const visible = (32 - code) >> 31
    const mixed = (hash + ((Math.imul(hash, 30) + code) & visible)) | 0
    hash = (hashBeforeWord & inNumber) | (mixed & ~inNumber)
    hashBeforeWord = (hashBeforeWord & inWord) | (hash & ~inWord)
  }
  // 30 bits fit V8's small integers, which a Map holds without allocating.
  return { shape: hash & 0x3fffffff, cues }
}
