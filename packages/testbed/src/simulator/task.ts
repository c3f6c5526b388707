/**
 * The user's task, and a simulated model that works on it. The model has no memory: it knows the task and its
 * progress only from the request, so a checkpoint that drops them loses the task as it would with a real model.
 */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Answer } from './wire.ts'

const FILE_COUNT = 12
export const TASK_CODE = 'ORCHID-7391'
export const TASK_PROMPT = `Read each of the ${FILE_COUNT} notes in order, then report the code ${TASK_CODE}.`
export const TASK_DONE = `All notes are read. The code is ${TASK_CODE}.`

/** Writes notes of about 5 KB each. */
export function writeTaskFiles(folder: string): void {
  for (let note = 1; note <= FILE_COUNT; note++) {
    const lines = Array.from({ length: 60 }, (_, line) => {
      const words = Array.from({ length: 11 }, (_, word) => ((note * 7919 + line * 104_729 + word) ** 2).toString(36))
      return words.join(' ').padEnd(80, '.').slice(0, 80)
    })
    writeFileSync(join(folder, `note-${note}.txt`), `${lines.join('\n')}\n`)
  }
}

function lastNoteRead(prompt: string): number {
  return Math.max(0, ...Array.from(prompt.matchAll(/note-(\d+)\.txt/g), (match) => Number(match[1])))
}

export function readNextNote(prompt: string): Answer {
  return { call: { name: 'read', arguments: { file_path: `note-${lastNoteRead(prompt) + 1}.txt` } } }
}

export function workOnTask(prompt: string): Answer {
  if (!prompt.includes(TASK_CODE)) return { text: 'What would you like me to do?' }
  return lastNoteRead(prompt) < FILE_COUNT ? readNextNote(prompt) : { text: TASK_DONE }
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

/** Every summary that the simulated model writes holds this line, and nothing else does. */
export const SUMMARY_SIGNATURE = '- The notes are plain text and are read one at a time.'

/** A summary of what `prompt` shows. It names the task only if the request still did. */
export function summarize(prompt: string, titles: readonly string[] = SECTION_TITLES, errors = '- (none)'): string {
  const bodies = [
    prompt.includes(TASK_CODE) ? `- "${TASK_PROMPT}"` : '- Read some notes.',
    SUMMARY_SIGNATURE,
    `- note-${lastNoteRead(prompt)}.txt: the last one read.`,
    errors,
    '- Read the remaining notes and report the code.',
    '- Reading the notes in order.',
    '- Read the following note.',
    '- (none)',
  ]
  return titles.map((title, index) => `## ${title}\n${bodies[index]}`).join('\n\n')
}
