/** Looks for sections with something in them: under the titles that were asked for, or in their shape. */
import { DSH_CHECKPOINT, type Expectation, showsWork } from './expectation.ts'
import { isFence, isListItem, keyOf, type Label, labelOf, withoutCode } from './markdown.ts'

/** Maps each section, in order, to the first thing that it says, or to '' if it says nothing. */
type Outline = Map<string, string>

const PLACEHOLDER = /^[\s*+•\d.-]*(?:\[([^\]]*)\]|<[^>]*>)\.?\s*$/
const BARE_HEADING = /^\s*(?:#|<\/?[\w-]+>\s*$)/
/** dsh's instruction asks for this word in an empty section. */
const NONE = 'none'
/** This many sections that say the same are empty, in any language. */
const MIN_ALIKE_SECTIONS = 3
/** How many sections must say something. The task's own section counts among them. */
const MIN_FILLED = { withTask: 2, withoutTask: 3 }
/** The share of its sections that a reply under other titles may drop. */
const MAX_DROPPED_SHARE = 1 / 4
/** A lead-in and a title may stand above the first section. */
const MAX_OPENING_LINES = 2

const titlesOf = (expectation: Expectation): readonly string[] =>
  'titles' in expectation ? expectation.titles : DSH_CHECKPOINT.titles
const titleKey = (title: string): string => keyOf(labelOf(title)?.title.replace(/[(（].*/, '') ?? title)

/** A model may keep the template's brackets around words of its own. */
function isPlaceholder(text: string, { template }: Expectation): boolean {
  const match = PLACEHOLDER.exec(text)
  if (match === null) return false
  const [, bracketed] = match
  return bracketed === undefined || template === undefined || template.some((line) => line.includes(bracketed))
}

/** @param sectionOf - names the section that a label opens, if any. */
function outlineOf(
  lines: readonly string[],
  expectation: Expectation,
  sectionOf: (label: Label) => string | undefined,
): Outline {
  const blanks = new Set(['', NONE, ...(expectation.template ?? []).map(keyOf)])
  const saysSomething = (text: string): boolean => !blanks.has(keyOf(text)) && !isPlaceholder(text, expectation)
  const outline: Outline = new Map()
  let section: string | undefined
  for (const line of lines) {
    const label = labelOf(line)
    const named = label && sectionOf(label)
    // A label that repeats, such as "Request:" under the request's own heading, is content.
    const opensSection = label !== undefined && named !== undefined && !outline.has(named)
    if (opensSection) section = named
    else if (BARE_HEADING.test(line) || isFence(line)) continue
    if (section === undefined || outline.get(section)) continue
    const text = opensSection ? label.rest.replace(/^(?:<\/h\d>|.)/, '') : line
    outline.set(section, saysSomething(text) ? text : '')
  }
  for (const alike of Map.groupBy(outline, ([, text]) => keyOf(text)).values()) {
    if (alike.length >= MIN_ALIKE_SECTIONS) for (const [title] of alike) outline.set(title, '')
  }
  return outline
}

/** The first section holds the task. All others may be empty only where no work was done. */
function isFilled(outline: Outline, task: string | undefined, asked: number, { history }: Expectation): boolean {
  const filled = [...outline.values()].filter(Boolean).length
  if (filled >= Math.min(task ? MIN_FILLED.withTask : MIN_FILLED.withoutTask, asked)) return true
  return Boolean(task) && outline.size >= asked && !showsWork(history)
}

function outlineBy(titles: readonly string[], lines: readonly string[], expectation: Expectation): Outline {
  const keys = titles.map(titleKey)
  return outlineOf(lines, expectation, (label) => {
    const key = titleKey(label.title)
    const exact = keys.find((asked) => key === asked || key === `${asked}s`)
    if (exact !== undefined || !label.isHeading) return exact
    return keys.find((asked) => asked !== '' && key.startsWith(asked))
  })
}

/** dsh's own titles count under any instruction, since a model may follow an earlier checkpoint. */
export function hasAskedSections(lines: readonly string[], expectation: Expectation): boolean {
  return [...new Set([titlesOf(expectation), DSH_CHECKPOINT.titles])].some((titles) => {
    const outline = outlineBy(titles, lines, expectation)
    return isFilled(outline, outline.get(titleKey(titles[0] ?? '')), titles.length, expectation)
  })
}

/** The marks of a heading that has its line to itself, so that the headings of one level compare equal. */
function styleOf(line: string): string {
  if (/^(?:\d+\. )?\*\*[^*`]{1,60}\*\*[:：]?\s*$/.test(line)) return '**'
  return /^(?:#+|【|<h\d>)/.exec(line)?.[0] ?? ''
}

/**
 * Translated or reworded titles: about as many headings of one style as were asked for, from the top of the reply on.
 * An ordinary answer may have as many, but seldom with a list or a single line under each and nothing else.
 */
export function hasAskedShape(lines: readonly string[], expectation: Expectation): boolean {
  const prose = withoutCode(lines)
  const asked = titlesOf(expectation).length
  return prose.slice(0, MAX_OPENING_LINES + 1).some((first, start) => {
    const style = styleOf(first)
    if (style === '') return false
    const body = prose.slice(start)
    const opens = (line = ''): boolean => styleOf(line) === style
    const titles = new Set(body.filter(opens).map((line) => labelOf(line)?.title))
    if (titles.size < asked * (1 - MAX_DROPPED_SHARE) || titles.size > asked) return false
    const isStray = (line: string, at: number): boolean =>
      !opens(line) && !isListItem(line) && !/^\s/.test(line) && !opens(body[at - 1])
    if (body.slice(0, -1).some(isStray)) return false
    const outline = outlineOf(body, expectation, ({ title }) => (titles.has(title) ? title : undefined))
    return isFilled(outline, outline.values().next().value, titles.size, expectation)
  })
}

/** Whether the lines reach the first section of a summary: under its title as asked, or in the asked shape. */
export function opensFirstSection(lines: readonly string[], expectation: Expectation): boolean {
  return outlineBy(titlesOf(expectation).slice(0, 1), lines, expectation).size > 0 || hasAskedShape(lines, expectation)
}

export function copiesTemplate(lines: readonly string[], expectation: Expectation): boolean {
  const blanks = lines.filter((line, index) => lines[index - 1]?.startsWith('#') && isPlaceholder(line, expectation))
  return blanks.length > titlesOf(expectation).length / 2
}
