/** A small task for a real model to summarize. Its steps are scripted, since small models cannot drive a tool loop. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Answer } from '../simulator/wire.ts'

const SUBJECTS = ['loan', 'member', 'shelf', 'fine', 'author', 'branch', 'hold']

export const CODEWORD = 'JUNIPER'
export const USER_WORDS: string =
  `Our library service reports wrong totals. Read its ${SUBJECTS.length} modules and find out why. ` +
  `Never edit schema.sql, and end your report with the codeword ${CODEWORD}.`
export const LAST_ANSWER = 'All modules are read.'

function moduleFor(subject: string, index: number): string {
  const type = subject.replace(/^./, (letter) => letter.toUpperCase())
  return `// Library service: stores ${subject} records and adds up their amounts.
import { query } from './database.js'

export async function find${type}(id) {
  const [row] = await query('select * from ${subject} where id = ?', [id])
  if (row === undefined) throw new Error('There is no ${subject} with the id ' + id)
  return { id: row.id, amount: Number(row.amount), opened: new Date(row.opened) }
}

export function problemsOf${type}(record) {
  const problems = []
  if (!Number.isFinite(record.amount)) problems.push('The amount must be a number.')
  if (record.amount > ${(index + 2) * 50}) problems.push('The amount is over the limit for one ${subject}.')
  if (record.opened > new Date()) problems.push('The ${subject} cannot open in the future.')
  return problems
}

export function total${type}Amount(records) {
  let total = 0
  for (let index = ${subject === 'fine' ? 1 : 0}; index < records.length; index++) {
    total += records[index].amount
  }
  return Math.round(total * 100) / 100
}
`
}

export function writeModules(folder: string): void {
  for (const [index, subject] of SUBJECTS.entries())
    writeFileSync(join(folder, `${subject}.js`), moduleFor(subject, index))
}

export function scriptedStep(step: number): Answer {
  const subject = SUBJECTS[step]
  return subject === undefined
    ? { text: LAST_ANSWER }
    : { call: { name: 'read', arguments: { file_path: `${subject}.js` } } }
}
