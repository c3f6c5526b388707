/** Looks for positive evidence that a reply has the sections that were asked for, with something in them. */
import type { SectionsExpectation } from './expectation.ts'
import { type Label, labelOf, titleKey } from './headings.ts'
import type { Line } from './markdown.ts'
import { isRefusal } from './prose.ts'
import { topicOf } from './topics.ts'

const NOTHING =
  /^(?:none(?:yet|sofar)?|no(?:information|content|data)\w{0,12}|not(?:applicable|available|provided)|na|nil|null|nothing|empty|unknown|tbd|todo|无|無|暂无|なし|없음|нет|keine|aucune?|ningun[oa]|nenhuma?)?$/
const PLACEHOLDER = /^[\s*+•-]*(?:\[[^\]]*\]|<[^>]*>)\s*$/
/** A closing remark after the sections, or a lead-in between them, fills none. */
const CHATTER = /^\W{0,4}(?:let me\b|i hope\b|hope this\b|would you like\b)/i

/** Maps each section that `identify` knows to whether it says anything. */
type Outline = Map<string, boolean>

/** Names the section that a line opens, if any. */
type Identify = (label: Label, line: Line) => string | undefined
type OutlineBy = (identify: Identify) => Outline

function outlineOf(lines: readonly Line[], saysSomething: (text: string) => boolean, identify: Identify): Outline {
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

/** Reworded or translated headings, known by their meaning. Labels that merely stand alone need more agreement. */
function coversTopics(outlineBy: OutlineBy): boolean {
  const covers = (styles: readonly Label['style'][], needed: number): boolean => {
    const topics = outlineBy(({ title, style }) => (styles.includes(style) ? topicOf(title) : undefined))
    const tracksWork = topics.get('current') || topics.get('next') || topics.get('pending')
    return Boolean(tracksWork) && filledCount(topics) >= (topics.get('request') ? needed : needed + 2)
  }
  return covers(['marked'], 3) || covers(['marked', 'bare'], 5)
}

/**
 * Whether headings that `topicOf` does not know may be dsh's in another language. English and Chinese headings, whose
 * words it does know, need a second sign: a known topic or two, or dsh's own way to mark a section as empty.
 */
function mayBeTranslated(titles: readonly string[], lines: readonly Line[]): boolean {
  const count = (pattern: RegExp): number => titles.filter((title) => pattern.test(title)).length
  if (count(/(?![a-z\p{sc=Han}])\p{L}/iu) >= 2) return true
  if (count(/\p{sc=Han}/u) >= 2 && new Set(titles.map(topicOf).filter(Boolean)).size >= 3) return true
  return lines.some(({ text }) => /^(?:[-*] )?\(none\)$/.test(text.trim()))
}

/** In a language that is not known, only the shape can tell: about as many headings as were asked for. */
function hasTranslatedShape(
  outlineBy: OutlineBy,
  lines: readonly Line[],
  { kind, titles }: SectionsExpectation,
): boolean {
  const headings = outlineBy(({ title, style }, line) =>
    style === 'marked' && line.kind === 'prose' && !/^(?:\s|[-*] )/.test(line.text) ? title : undefined,
  )
  const found = [...headings.keys()]
  const isTranslated =
    kind === 'checkpoint' ? mayBeTranslated(found, lines) : found.some((title) => /[^ -~]/.test(title))
  const isAboutAsMany = Math.abs(found.length - titles.length) <= titles.length / 4
  return isTranslated && isAboutAsMany && filledCount(headings) >= 2
}

function hasTitles(outlineBy: OutlineBy, titles: readonly string[]): boolean {
  const keys = titles.map(titleKey)
  const named = outlineBy(({ title, style }) => {
    const key = titleKey(title)
    return keys.find((asked) => key === asked || key === `${asked}s` || (style !== 'inline' && key.startsWith(asked)))
  })
  // The first section holds the user's request. Without it, more of the rest must be there.
  const needed = Math.min(3, titles.length)
  if (named.get(keys[0] ?? '')) return named.size >= needed || filledCount(named) >= 2
  return filledCount(named) >= needed
}

export function hasSections(lines: readonly Line[], expectation: SectionsExpectation): boolean {
  const echoes = new Set(expectation.template?.map(titleKey))
  const saysSomething = (text: string): boolean => {
    const key = titleKey(text)
    return !NOTHING.test(key) && !echoes.has(key) && !PLACEHOLDER.test(text) && !isRefusal(text) && !CHATTER.test(text)
  }
  const outlineBy: OutlineBy = (identify) => outlineOf(lines, saysSomething, identify)
  return (
    hasTitles(outlineBy, expectation.titles) ||
    (expectation.kind === 'checkpoint' && coversTopics(outlineBy)) ||
    hasTranslatedShape(outlineBy, lines, expectation)
  )
}
