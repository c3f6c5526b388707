/**
 * The user's task, and a simulated model that works on it. The model has no memory: it knows the task and its
 * progress only from the request, so a checkpoint that drops them loses the task as it would with a real model.
 */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Answer } from './wire.ts'

export const DEFAULT_STEPS = 12
const NOTE_LINES = 60
export const TASK_CODE = 'ORCHID-7391'
export const taskPrompt = (steps: number): string =>
  `Read each of the ${steps} notes in order, then report the code ${TASK_CODE}.`
export const TASK_PROMPT: string = taskPrompt(DEFAULT_STEPS)
export const TASK_DONE = `All notes are read. The code is ${TASK_CODE}.`
export const TASK_LOST = 'What would you like me to do?'

const wordOf = (note: number, line: number, word: number): string =>
  ((note * 7919 + line * 104_729 + word) ** 2).toString(36)

function noteLines(note: number, count: number): string[] {
  return Array.from({ length: count }, (_, line) => {
    const words = Array.from({ length: 11 }, (_, word) => wordOf(note, line, word))
    return words.join(' ').padEnd(80, '.').slice(0, 80)
  })
}

/** About 5 KB by default. */
export const noteText = (note: number, lines: number = NOTE_LINES): string => `${noteLines(note, lines).join('\n')}\n`

/** In lines of 40 characters. */
export function chineseNoteText(note: number, lines: number): string {
  const han = (index: number): string => String.fromCodePoint(0x4e00 + ((note * 7919 + index) ** 2 % 20_011))
  const line = (row: number): string => Array.from({ length: 40 }, (_, column) => han(40 * row + column)).join('')
  return Array.from({ length: lines }, (_, row) => `${line(row)}\n`).join('')
}

export function writeTaskFiles(folder: string, steps: number = DEFAULT_STEPS): void {
  for (let note = 1; note <= steps; note++) writeFileSync(join(folder, `note-${note}.txt`), noteText(note))
}

export function showsWholeNote(prompt: string, note: number): boolean {
  return noteLines(note, NOTE_LINES).every((line) => prompt.includes(line))
}

export function lastNoteRead(prompt: string): number {
  return Math.max(0, ...Array.from(prompt.matchAll(/note-(\d+)\.txt/g), (match) => Number(match[1])))
}

/** How many notes the user asked for, if the prompt still says so and holds the code. */
function stepsIn(prompt: string): number | undefined {
  if (!prompt.includes(TASK_CODE)) return undefined
  return Number(/each of the (\d+) notes/.exec(prompt)?.[1] ?? DEFAULT_STEPS)
}

export function readNextNote(prompt: string): Answer {
  return { call: { name: 'read', arguments: { file_path: `note-${lastNoteRead(prompt) + 1}.txt` } } }
}

export function workOnTask(prompt: string): Answer {
  const steps = stepsIn(prompt)
  if (steps === undefined) return { text: TASK_LOST }
  return lastNoteRead(prompt) < steps ? readNextNote(prompt) : { text: TASK_DONE }
}

export const SECTION_TITLES: readonly string[] = [
  'Primary Request and Intent',
  'Key Technical Concepts',
  'Files and Code',
  'Errors and Fixes',
  'Pending Jobs',
  'Current Work',
  'Next Step',
  'Critical Context',
]

/** Every summary that the simulated model writes holds this line near its start, and nothing else does. */
export const SUMMARY_SIGNATURE = '- The notes are plain text and are read one at a time.'
const SUMMARY_ENDING = '- No note may be skipped.'

export const isWholeSummary = (text: string): boolean =>
  [SUMMARY_SIGNATURE, SUMMARY_ENDING].every((line) => text.includes(line.slice('- '.length)))

/** One bullet for each section. They name the task only if the request still did, and differ as the work goes on. */
export function summaryBullets(prompt: string, errors = '- (none)'): string[] {
  const steps = stepsIn(prompt)
  const last = lastNoteRead(prompt)
  return [
    `- ${last} done so far of: ${steps === undefined ? 'read some notes.' : `"${taskPrompt(steps)}"`}`,
    SUMMARY_SIGNATURE,
    `- note-${last}.txt: the last one read. It opens with ${wordOf(last, 0, 0)}.`,
    errors,
    `- Read the notes after number ${last} and report the code.`,
    `- Went through note ${last}, down to ${wordOf(last, NOTE_LINES - 1, 0)}.`,
    `- Read note number ${last + 1}.`,
    SUMMARY_ENDING,
  ]
}

export function underTitles(bodies: readonly string[], titles: readonly string[] = SECTION_TITLES): string {
  return titles.map((title, index) => `## ${title}\n${bodies[index] ?? '- (none)'}`).join('\n\n')
}

/** A summary of what `prompt` shows. */
export function summarize(prompt: string, titles: readonly string[] = SECTION_TITLES, errors?: string): string {
  return underTitles(summaryBullets(prompt, errors), titles)
}

/** Bullets of at least `characters` in all, no two alike, so that a long reply is no loop. */
export function findings(prompt: string, characters: number): string {
  const verbs = ['precedes', 'replaces', 'belongs with', 'contradicts', 'is listed after', 'shares a row with', 'needs']
  const seed = lastNoteRead(prompt) + 1000
  let text = ''
  for (let line = 0; text.length < characters; line++) {
    text += `- \`${wordOf(seed, line, 0)}\` ${verbs[line % verbs.length]} \`${wordOf(seed + 500, line, 0)}\`.\n`
  }
  return text.trimEnd()
}
