/** Looks for sections with something in them: those that were asked for, or the same in other words. */
import { DSH_CHECKPOINT, type Expectation } from './expectation.ts'
import {
  isFence,
  isHeading as looksLikeHeading,
  isListItem,
  keyOf,
  type Label,
  labelOf,
  withoutCode,
} from './markdown.ts'
import { MOST_WORDS, shareRestated, showsWork } from './repeats.ts'
import { DENIAL, NOTHING, REFUSAL, STATE_TITLE, TASK_TITLE, TURNING } from './wording.ts'

/** Maps each section, in order, to the first thing that it says, or to '' if it says nothing. */
type Outline = Map<string, string>

const PLACEHOLDER = /^[\s*+•\d.-]*(?:\[([^\]]*)\]|<[^>]*>)\.?\s*$/
const BARE_HEADING = /^\s*(?:#|<\/?[\w-]+>\s*$)/
/** How far down the task may stand, below a lead-in and a title. */
const OPENING_LINES = 4
/** Fewer headings than this agree in number with too many ordinary answers. */
const MIN_HEADINGS_TO_COUNT = 6
/** A longer section says something, whatever it denies. */
const MAX_EMPTY_CHARS = 80

/** A model may keep the template's brackets around words of its own. */
function isPlaceholder(text: string, { template }: Expectation): boolean {
  const match = PLACEHOLDER.exec(text)
  if (match?.[1] === undefined || template === undefined) return match !== null
  return shareRestated(template.join(' '), [match[1]], 1) >= MOST_WORDS
}

/** @param sectionOf - names the section that a label opens, if any. */
function outlineOf(
  lines: readonly string[],
  expectation: Expectation,
  sectionOf: (label: Label) => string | undefined,
): Outline {
  const echoes = new Set(expectation.template?.map(keyOf))
  const saysSomething = (text: string): boolean =>
    !NOTHING.test(keyOf(text)) &&
    !echoes.has(keyOf(text)) &&
    !REFUSAL.test(text) &&
    text.search(TURNING) !== 0 &&
    !isPlaceholder(text, expectation)

  const outline: Outline = new Map()
  let section: string | undefined
  for (const line of lines) {
    const label = labelOf(line)
    const named = label && sectionOf(label)
    // A label that repeats, such as "Request:" under the request's own heading, is content.
    const opens = label !== undefined && named !== undefined && !outline.has(named)
    if (opens) section = named
    if (section === undefined || outline.get(section)) continue
    const text = opens ? label.rest.replace(/^(?:<\/h\d>|.)/, '') : BARE_HEADING.test(line) || isFence(line) ? '' : line
    outline.set(section, saysSomething(text) ? text : '')
  }
  return outline
}

const filledCount = (outline: Outline): number => [...outline.values()].filter(Boolean).length
const titlesOf = (expectation: Expectation): readonly string[] =>
  'titles' in expectation ? expectation.titles : DSH_CHECKPOINT.titles
const titleKey = (title: string): string => keyOf(labelOf(title)?.title.replace(/[(（].*/, '') ?? title)

function outlineBy(titles: readonly string[], lines: readonly string[], expectation: Expectation): Outline {
  const keys = titles.map(titleKey)
  return outlineOf(lines, expectation, ({ title, isHeading }) => {
    const key = titleKey(title)
    const exact = keys.find((asked) => key === asked || key === `${asked}s`)
    return exact ?? (isHeading ? keys.find((asked) => asked !== '' && key.startsWith(asked)) : undefined)
  })
}

/** The first section holds the task. With it one more section is enough, and without it three are needed. */
function fillsTitles(titles: readonly string[], lines: readonly string[], expectation: Expectation): boolean {
  const outline = outlineBy(titles, lines, expectation)
  const task = outline.get(titleKey(titles[0] ?? ''))
  if (filledCount(outline) >= Math.min(task ? 2 : 3, titles.length)) return true
  // All but the task may be empty only where no work was done.
  return Boolean(task) && outline.size >= titles.length && !showsWork(expectation.history)
}

const isTaskTitle = (title: string): boolean => TASK_TITLE.test(title) && !STATE_TITLE.test(title)

/** Reworded or translated headings: the task at the top, and further down where the work stands. */
function fillsTaskAndState(lines: readonly string[], expectation: Expectation): boolean {
  const opening = lines.slice(0, OPENING_LINES).map((line) => labelOf(line)?.title ?? '')
  const task = opening.find(isTaskTitle)
  if (task === undefined) return false
  const outline = outlineOf(lines.slice(opening.indexOf(task)), expectation, ({ title, rest, isHeading }) =>
    isHeading || title === task || (rest !== '' && STATE_TITLE.test(title)) ? title : undefined,
  )
  return [...outline.keys()].some((title) => STATE_TITLE.test(title)) && filledCount(outline) >= 2
}

/** In a language whose words are not known, only the shape can tell: about the headings asked for, each over a list. */
function hasTranslatedShape(lines: readonly string[], expectation: Expectation): boolean {
  const prose = withoutCode(lines)
  const starts = prose.flatMap((line, index) => (/^(?:#|(?:\d+\. )?\*\*)/.test(line) ? [index] : []))
  const asked = titlesOf(expectation).length
  if (starts.length < Math.max(MIN_HEADINGS_TO_COUNT, asked - 2) || starts.length > asked) return false
  const unknownLetter = /(?![a-z\p{sc=Han}\p{sc=Hang}\p{sc=Hira}\p{sc=Kana}ー])\p{L}/iu
  const isTranslated =
    starts.some((start) => unknownLetter.test(prose[start] ?? '')) || prose.some((line) => line.endsWith('(none)'))
  const outline = outlineOf(prose, expectation, ({ title, isHeading }) => (isHeading ? title : undefined))
  const overLists = starts.filter((start) => isListItem(prose[start + 1] ?? '')).length >= starts.length - 2
  return isTranslated && overLists && filledCount(outline) >= 2
}

/** dsh's own titles count under any instruction, since a model may follow an earlier checkpoint. */
export function hasAskedSections(lines: readonly string[], expectation: Expectation): boolean {
  const titleSets = new Set([titlesOf(expectation), DSH_CHECKPOINT.titles])
  return [...titleSets].some((titles) => fillsTitles(titles, lines, expectation))
}

export function hasRewordedSections(lines: readonly string[], expectation: Expectation): boolean {
  return fillsTaskAndState(lines, expectation) || hasTranslatedShape(lines, expectation)
}

/** Whether the lines reach the first section of a summary, under its title as asked or in other words. */
export function opensFirstSection(lines: readonly string[], expectation: Expectation): boolean {
  const first = titlesOf(expectation).slice(0, 1)
  const opening = lines.slice(0, OPENING_LINES)
  return (
    outlineBy(first, lines, expectation).size > 0 || opening.some((line) => isTaskTitle(labelOf(line)?.title ?? ''))
  )
}

/** The first thing that the reply says under a title that was asked for. */
export function firstStatement(lines: readonly string[], expectation: Expectation): string | undefined {
  return outlineBy(titlesOf(expectation), lines, expectation).values().next().value
}

/** Whether most sections still hold the template's placeholders. */
export function copiesTemplate(lines: readonly string[], expectation: Expectation): boolean {
  const blanks = lines.filter((line, index) => lines[index - 1]?.startsWith('#') && isPlaceholder(line, expectation))
  return blanks.length > titlesOf(expectation).length / 2
}

/**
 * Whether work was done, and yet nothing stands under the headings but a line or two under the first. In words that
 * are not known, a section is empty if it says the same as two others.
 */
export function leavesSectionsEmpty(lines: readonly string[], { history }: Expectation): boolean {
  const bodies: string[][] = []
  for (const line of lines) {
    if (looksLikeHeading(line)) bodies.push([labelOf(line)?.rest ?? ''].filter(keyOf))
    else bodies.at(-1)?.push(line)
  }
  const [first = [], ...rest] = bodies.slice(
    Math.max(
      0,
      bodies.findIndex((body) => body.length > 0),
    ),
  )
  const alike = Map.groupBy(rest, (body) => keyOf(body.join('')))
  const isEmpty = ([key, same]: [string, string[][]]): boolean =>
    NOTHING.test(key) || (key.length <= MAX_EMPTY_CHARS && (same.length > 2 || DENIAL.test(same[0]?.join(' ') ?? '')))
  return showsWork(history) && rest.length >= 3 && first.length <= 2 && [...alike].every(isEmpty)
}
