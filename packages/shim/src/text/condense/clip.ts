/** Cuts inside a line, between characters. */

/** Every cut is marked with this. */
export const ELLIPSIS = '…'

/** Matches between two code points that show as one character: a mark, a skin tone, a joiner, or a flag's halves. */
const JOINED = /[\p{M}\p{Emoji_Modifier}\u200d]|(?<=\u200d)|(?<=\p{RI})\p{RI}/uy
const FIRST_JOINING_UNIT = 0x300
/** How far a cut moves to find a better place. The bound keeps a run of marks from making the search quadratic. */
const REACH = 24

const SPACE = 0x20
const COMMA = 0x2c
const MAX_SINGLE_UNIT = 0xffff

const endsWord = (code: number): boolean => code <= SPACE || code === COMMA

function splitsPair(text: string, index: number): boolean {
  return (text.codePointAt(index - 1) ?? 0) > MAX_SINGLE_UNIT
}

function splitsCharacter(text: string, index: number): boolean {
  if (!(text.charCodeAt(index) >= FIRST_JOINING_UNIT)) return false
  JOINED.lastIndex = index
  return splitsPair(text, index) || JOINED.test(text)
}

/** The nearest place to cut, from `index` in the direction `step`. It prefers one after white space or a comma. */
export function cutPoint(text: string, index: number, step: 1 | -1, wordReach: number = REACH): number {
  for (let moved = 0, at = index; moved < wordReach; moved++, at += step) {
    if (endsWord(text.charCodeAt(at - 1)) && !splitsCharacter(text, at)) return at
  }
  for (let moved = 0, at = index; moved < REACH; moved++, at += step) {
    if (at === 0 || !splitsCharacter(text, at)) return at
  }
  return splitsPair(text, index) ? index + step : index
}

/** The start and the end of `text` in at most `width` units, `width` being 1 or more. */
export function clip(text: string, width: number, tailShare: number = 0.25): string {
  if (text.length <= width) return text
  const room = width - ELLIPSIS.length
  const tailWidth = Math.floor(room * tailShare)
  const tail = text.slice(cutPoint(text, text.length - tailWidth, 1, Math.min(REACH, tailWidth)))
  const headWidth = room - tail.length
  return text.slice(0, cutPoint(text, headWidth, -1, Math.min(REACH, headWidth / 2))) + ELLIPSIS + tail
}
