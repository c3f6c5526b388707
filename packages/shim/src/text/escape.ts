/** Makes model and provider text safe to print. */

const EXCERPT_CHARS = 120
const CONTROL = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu
const SHORT_ESCAPES: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' }

/** Spells out control and bidi characters, line ends included, so that the text is one inert line. */
export function escapeControls(text: string): string {
  return text.replace(
    CONTROL,
    (char) => SHORT_ESCAPES[char] ?? `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

export function excerptOf(text: string): string {
  const trimmed = text.trim()
  const start = Array.from(trimmed.slice(0, 2 * EXCERPT_CHARS))
    .slice(0, EXCERPT_CHARS)
    .join('')
  return escapeControls(start) + (start.length < trimmed.length ? '…' : '')
}

/** The pattern that matches `text` as it is. */
export const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')

/** An excerpt, with spaces for its spelled-out line ends. */
export const inOneLine = (excerpt: string): string => excerpt.replace(/(?:\\[nrt]| )+/g, ' ').trim()

/** Nothing in the excerpt can end the quotation. */
export const quoted = (excerpt: string): string => `«${excerpt.replace(/[«»]/g, '"')}»`
