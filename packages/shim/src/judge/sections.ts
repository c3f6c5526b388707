/** Looks for positive evidence that a reply has the sections that were asked for, with something in them. */
import type { SectionsExpectation } from './expectation.ts'
import { type Label, labelOf, titleKey } from './headings.ts'
import type { Line } from './markdown.ts'
import { isRefusal } from './prose.ts'
import { topicOf } from './topics.ts'

const NOTHING =
  /^(?:none|na|nil|null|nothing|empty|unknown|tbd|todo|无|無|暂无|なし|없음|нет|keine|aucune?|ningun[oa]|nenhuma?)?$/
const PLACEHOLDER = /^[\s*+•-]*\[[^\]]*\]\s*$/
/** A closing remark after the sections, or a lead-in between them, fills none. */
const CHATTER = /^\W{0,4}(?:let me\b|i hope\b|hope this\b|would you like\b)/i

/** Maps each section that `identify` knows to whether it says anything. */
type Outline = Map<string, boolean>

function outlineOf(
  lines: readonly Line[],
  saysSomething: (text: string) => boolean,
  identify: (label: Label, line: Line) => string | undefined,
): Outline {
  const outline: Outline = new Map()
  let section: string | undefined
  for (const line of lines) {
    if (line.kind === 'fence') continue
    const label = labelOf(line.text)
    const found = label && identify(label, line)
    // A label that repeats, such as "Request:" under the request's own heading, is content.
    const opens = found !== undefined && !outline.has(found)
    if (opens) section = found
    if (section === undefined || outline.get(section)) continue
    const isBareHeading = !opens && /^\s*(?:#|<\/?[\w-]+>\s*$)/.test(line.text)
    outline.set(section, !isBareHeading && saysSomething(opens ? (label?.rest ?? '') : line.text))
  }
  return outline
}

const filledCount = (outline: Outline): number => [...outline.values()].filter(Boolean).length

/**
 * Whether headings that `topicOf` does not know may be dsh's in another language: they hold letters from outside
 * English and Chinese, or a section is marked empty in the very way that dsh's instruction prescribes.
 */
function mayBeTranslated(titles: readonly string[], lines: readonly Line[]): boolean {
  const foreign = titles.filter((title) => /(?![a-z\p{sc=Han}])\p{L}/iu.test(title))
  return foreign.length >= 2 || lines.some(({ text }) => /^(?:[-*] )?\(none\)$/.test(text.trim()))
}

export function hasSections(lines: readonly Line[], expectation: SectionsExpectation): boolean {
  const { kind, titles, template = [] } = expectation
  const echoes = new Set(template.map(titleKey))
  const saysSomething = (text: string): boolean => {
    const key = titleKey(text)
    return !NOTHING.test(key) && !echoes.has(key) && !PLACEHOLDER.test(text) && !isRefusal(text) && !CHATTER.test(text)
  }

  const keys = titles.map(titleKey)
  const named = outlineOf(lines, saysSomething, ({ title, styled }) => {
    const key = titleKey(title)
    return keys.find((asked) => key === asked || key === `${asked}s` || (styled && key.startsWith(asked)))
  })
  // The first section holds the user's request. Without it, more of the rest must be there.
  const needed = Math.min(3, titles.length)
  if (named.get(keys[0] ?? '') && (named.size >= needed || filledCount(named) >= 2)) return true
  if (filledCount(named) >= needed) return true

  if (kind === 'checkpoint') {
    const topics = outlineOf(lines, saysSomething, ({ title, styled }) => (styled ? topicOf(title) : undefined))
    const tracksWork = topics.has('current') || topics.has('next') || topics.has('pending')
    if (topics.get('request') ? topics.size >= 4 && tracksWork : filledCount(topics) >= 5) return true
  }

  // In any other language, only the shape can tell: about as many headings as were asked for, the first one filled.
  const headings = outlineOf(lines, saysSomething, ({ title }, { text, kind: lineKind }) =>
    lineKind === 'prose' && /^(?:#{2,3}(?!#)|\*\*)/.test(text) ? title : undefined,
  )
  const found = [...headings.keys()]
  const isTranslated =
    kind === 'checkpoint' ? mayBeTranslated(found, lines) : found.some((title) => /[^ -~]/.test(title))
  return isTranslated && Math.abs(found.length - titles.length) <= 1 && filledCount(headings) >= Math.min(2, needed)
}
