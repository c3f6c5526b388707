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
/** How many sections must say something. The task's own section counts among them. */
const MIN_FILLED = { withTask: 2, withoutTask: 3, translated: 2 }
/** How many headings a translation may drop, and how many may stand over no list. */
const MAX_IRREGULAR_HEADINGS = 2
/** A reply with next to nothing in it: few lines in the first section, and several empty sections after it. */
const EMPTY_REPLY = { maxFirstLines: 2, minLaterSections: 3 }
/** This many short sections with the same text are empty, in any language. */
const MIN_ALIKE_SECTIONS = 3

/** A model may keep the template's brackets around words of its own. */
function isPlaceholder(text: string, { template }: Expectation): boolean {
  const match = PLACEHOLDER.exec(text)
  if (match === null) return false
  const [, bracketed] = match
  if (bracketed === undefined || template === undefined) return true
  return shareRestated(template.join(' '), [bracketed], 1) >= MOST_WORDS
}

const textAfter = ({ rest }: Label): string => rest.replace(/^(?:<\/h\d>|.)/, '')

/** @param sectionOf - names the section that a label opens, if any. */
function outlineOf(
  lines: readonly string[],
  expectation: Expectation,
  sectionOf: (label: Label) => string | undefined,
): Outline {
  const echoes = new Set(expectation.template?.map(keyOf))
  const saysSomething = (text: string): boolean => {
    const key = keyOf(text)
    if (NOTHING.test(key) || echoes.has(key)) return false
    if (REFUSAL.test(text) || text.search(TURNING) === 0) return false
    return !isPlaceholder(text, expectation)
  }

  const outline: Outline = new Map()
  let section: string | undefined
  for (const line of lines) {
    const label = labelOf(line)
    if (label !== undefined) {
      const named = sectionOf(label)
      // A label that repeats, such as "Request:" under the request's own heading, is content.
      if (named !== undefined && !outline.has(named)) {
        section = named
        const text = textAfter(label)
        outline.set(section, saysSomething(text) ? text : '')
        continue
      }
    }
    if (section === undefined || outline.get(section) !== '') continue
    if (BARE_HEADING.test(line) || isFence(line)) continue
    if (saysSomething(line)) outline.set(section, line)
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
    if (exact !== undefined || !isHeading) return exact
    return keys.find((asked) => asked !== '' && key.startsWith(asked))
  })
}

/** The first section holds the task. With it one more section is enough, and without it three are needed. */
function fillsTitles(titles: readonly string[], lines: readonly string[], expectation: Expectation): boolean {
  const outline = outlineBy(titles, lines, expectation)
  const hasTask = Boolean(outline.get(titleKey(titles[0] ?? '')))
  const needed = hasTask ? MIN_FILLED.withTask : MIN_FILLED.withoutTask
  if (filledCount(outline) >= Math.min(needed, titles.length)) return true
  if (!hasTask) return false
  // All but the task may be empty only where no work was done.
  return outline.size >= titles.length && !showsWork(expectation.history)
}

const openingTitles = (lines: readonly string[]): string[] =>
  lines.slice(0, OPENING_LINES).map((line) => labelOf(line)?.title ?? '')
const isTaskTitle = (title: string): boolean => TASK_TITLE.test(title) && !STATE_TITLE.test(title)

/** Reworded or translated headings: the task at the top, and further down where the work stands. */
function fillsTaskAndState(lines: readonly string[], expectation: Expectation): boolean {
  const opening = openingTitles(lines)
  const task = opening.find(isTaskTitle)
  if (task === undefined) return false
  const outline = outlineOf(lines.slice(opening.indexOf(task)), expectation, ({ title, rest, isHeading }) => {
    if (isHeading || title === task) return title
    if (rest !== '' && STATE_TITLE.test(title)) return title
    return undefined
  })
  return [...outline.keys()].some((title) => STATE_TITLE.test(title)) && filledCount(outline) >= MIN_FILLED.withTask
}

/** In a language whose words are not known, only the shape can tell: about the headings asked for, each over a list. */
function hasTranslatedShape(lines: readonly string[], expectation: Expectation): boolean {
  const prose = withoutCode(lines)
  const starts = prose.flatMap((line, index) => (/^(?:#|(?:\d+\. )?\*\*)/.test(line) ? [index] : []))
  const asked = titlesOf(expectation).length
  const fewest = Math.max(MIN_HEADINGS_TO_COUNT, asked - MAX_IRREGULAR_HEADINGS)
  if (starts.length < fewest || starts.length > asked) return false
  const unknownLetter = /(?![a-z\p{sc=Han}\p{sc=Hang}\p{sc=Hira}\p{sc=Kana}ー])\p{L}/iu
  const isTranslated =
    starts.some((start) => unknownLetter.test(prose[start] ?? '')) || prose.some((line) => line.endsWith('(none)'))
  if (!isTranslated) return false
  const overLists = starts.filter((start) => isListItem(prose[start + 1] ?? ''))
  if (overLists.length < starts.length - MAX_IRREGULAR_HEADINGS) return false
  const outline = outlineOf(prose, expectation, ({ title, isHeading }) => (isHeading ? title : undefined))
  return filledCount(outline) >= MIN_FILLED.translated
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
  if (outlineBy(first, lines, expectation).size > 0) return true
  return openingTitles(lines).some(isTaskTitle)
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
  if (!showsWork(history)) return false
  const bodies: string[][] = []
  for (const line of lines) {
    if (looksLikeHeading(line)) bodies.push([labelOf(line)?.rest ?? ''].filter(keyOf))
    else bodies.at(-1)?.push(line)
  }
  const firstFilled = bodies.findIndex((body) => body.length > 0)
  const [first = [], ...rest] = bodies.slice(Math.max(0, firstFilled))
  if (first.length > EMPTY_REPLY.maxFirstLines || rest.length < EMPTY_REPLY.minLaterSections) return false
  const alike = Map.groupBy(rest, (body) => keyOf(body.join('')))
  return [...alike].every(([key, same]) => {
    if (NOTHING.test(key)) return true
    if (key.length > MAX_EMPTY_CHARS) return false
    return same.length >= MIN_ALIKE_SECTIONS || DENIAL.test(same[0]?.join(' ') ?? '')
  })
}
