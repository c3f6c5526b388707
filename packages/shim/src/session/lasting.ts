/** What lasts beyond a turn, beside the user's words, and the to-do list of the turn that is running. */
import { resolve } from 'node:path'
import { fieldsIn, listIn, stringIn, withCalls } from './calls.ts'
import type { Entry } from './entry.ts'

/** Each list has a line for each item. */
export interface Lasting {
  /** dsh clears it when the next turn starts. */
  todos: string[]
  ownGoal: string[]
  skills: string[]
  /** Each path once, the last one changed last. */
  files: string[]
}

/** A tool's whole name, behind its MCP server's if it has one. */
const CHANGES_A_FILE =
  /(?:^|__)(?:(?:multi|notebook|apply|file|fs|str_replace(?:_based)?)_?)?(?:write|edit|editor|patch|create)(?:_?file|_tool)?$/i
const FILE_IN_PATCH = /^\*\*\* (?:Add File|Update File|Move to): (.+)$/gm
const TODO_STATUSES: Record<string, string> = { completed: 'done', in_progress: 'begun' }

/** What a call changes if it succeeds. A shell command's changes are not seen. */
function filesChangedBy({ tool = '', text }: Entry): string[] {
  if (!CHANGES_A_FILE.test(tool)) return []
  const { file_path, path = file_path, command, input } = fieldsIn(text)
  if (command === 'view') return []
  if (stringIn(path) !== '') return [stringIn(path)]
  return Array.from(stringIn(input).matchAll(FILE_IN_PATCH), ([, file = '']) => file)
}

/** Once the working directory has changed, a relative path would point elsewhere. */
function filesIn(calls: readonly Entry[], startDir: string | undefined, hasMoved: boolean): string[] {
  const files = new Set<string>()
  for (const call of calls) {
    const directory = hasMoved ? (call.cwd ?? startDir) : undefined
    for (const given of filesChangedBy(call)) {
      const file = directory === undefined ? given : resolve(directory, given)
      files.delete(file)
      files.add(file)
    }
  }
  return [...files]
}

function todosIn(calls: readonly Entry[]): string[] {
  const written = calls.findLast(({ tool }) => tool === 'todo_write')
  if (written?.turn?.ending !== 'running') return []
  return listIn(fieldsIn(written.text).todos).map(
    ({ content, status }) => `${TODO_STATUSES[stringIn(status)] ?? 'not begun'}: ${stringIn(content)}`,
  )
}

function ownGoalIn(history: readonly Entry[]): string[] {
  const changes = history.filter(({ goal }) => goal)
  const last = changes.at(-1)
  if (last?.goal?.phase !== 'active') return []
  const isUsers = changes.some(
    ({ goal, text }) => goal?.byUser && text === last.text && /create|edit/.test(goal.operation),
  )
  return isUsers ? [] : [last.text]
}

export function lastingIn(history: readonly Entry[], startDir?: string): Lasting {
  const succeeded: Entry[] = []
  const skills = new Set<string>()
  for (const [{ source, isError }, call] of withCalls(history)) {
    if (source?.kind === 'skill-invocation') skills.add(stringIn(source.name))
    if (call === undefined || isError) continue
    succeeded.push(call)
    if (call.tool === 'skill') skills.add(stringIn(fieldsIn(call.text).name))
  }
  const hasMoved = history.some(({ cwd }) => cwd !== undefined)
  return {
    todos: todosIn(succeeded),
    ownGoal: ownGoalIn(history),
    skills: [...skills],
    files: filesIn(succeeded, startDir, hasMoved),
  }
}
