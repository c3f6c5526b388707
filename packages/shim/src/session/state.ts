/** The model's working state after a history: the newest value of each thing. */
import { fieldsIn, listIn, stringIn, withCalls } from './calls.ts'
import { questionIn } from './decisions.ts'
import type { Entry } from './entry.ts'

/** Each list has a line for each item. The user's goal and the approved plan are among the decisions. */
export interface State {
  /** An unfinished goal that the model set itself. */
  goal: string[]
  /** The open items. */
  todos: string[]
  skills: string[]
  /** The subagents and jobs that have not reported their end, by id. */
  running: string[]
  /** Each path once, the last one changed last. */
  files: string[]
  /** The end of the last reply, if it asks something and nothing follows it. */
  question: string[]
}

/** A tool's whole name, behind its MCP server's if it has one. */
const CHANGES_A_FILE =
  /(?:^|__)(?:(?:multi|notebook|apply|file|fs|str_replace(?:_based)?)_?)?(?:write|edit|editor|patch|create)(?:_?file|_tool)?$/i
/** How dsh's tools say that they left something running. */
const STARTED =
  /^started (subagent|background (?:subagent )?job) (\S+)$|; moved to background (job) (\S+)\]\n.*$|^workflow ".*" started in the background as (job) (\S+)\. /
const JOB_ENDED = /\[status: (?:completed|failed|killed)\b.*$/

/** What a call changes if it succeeds. A shell command's changes are not seen. */
function fileChangedBy({ tool = '', text }: Entry): string | undefined {
  if (!CHANGES_A_FILE.test(tool)) return undefined
  const { file_path, path = file_path, command } = fieldsIn(text)
  return (command !== 'view' && stringIn(path)) || undefined
}

function openItems(call: Entry): string[] {
  const open = listIn(fieldsIn(call.text).todos).filter(({ status }) => status !== 'completed')
  return open.map(({ content, status }) => `${stringIn(content)}${status === 'in_progress' ? ' (begun)' : ''}`)
}

function runningIn(history: readonly Entry[]): string[] {
  const started = new Map<unknown, string>()
  const running = new Set<unknown>()
  for (const [{ text, source, isError, turn }, call] of withCalls(history)) {
    if (source?.kind === 'subagent-settled') running.delete(source.senderSessionId)
    if ((source?.plugin ?? source?.kind) === 'tool-jobs') running.delete(/^background job (\S+)/.exec(text)?.[1])
    if (call === undefined || isError) continue
    const [kind, id] = STARTED.exec(text)?.slice(1).filter(Boolean) ?? []
    const { description, job_id, subagent_id, agent_id = subagent_id } = fieldsIn(call.text)
    // A subagent outlives a restart, as a session that can be written to again.
    if (kind === 'subagent' || (kind && !turn?.run?.ended)) {
      started.set(id, `${kind === 'subagent' ? kind : 'job'} ${id}: ${stringIn(description) || call.tool}`)
      running.add(id)
    }
    if (call.tool === 'send_message') running.add(agent_id)
    if (call.tool === 'job_kill' || (call.tool === 'job_output' && JOB_ENDED.test(text))) running.delete(job_id)
  }
  return [...running].flatMap((id) => started.get(id) ?? [])
}

/** Nothing is masked. */
export function stateAfter(history: readonly Entry[]): State {
  const [skills, files] = [new Set<string>(), new Set<string>()]
  let todos: Entry | undefined
  for (const [{ source, isError }, call] of withCalls(history)) {
    if (source?.kind === 'skill-invocation') skills.add(stringIn(source.name))
    if (call === undefined || isError) continue
    if (call.tool === 'skill') skills.add(stringIn(fieldsIn(call.text).name))
    if (call.tool === 'todo_write') todos = call
    const file = fileChangedBy(call)
    if (file !== undefined) files.delete(file)
    if (file !== undefined) files.add(file)
  }

  const goals = history.filter(({ goal }) => goal)
  const { text: objective, goal } = goals.at(-1) ?? {}
  const isOwn = !goals.some(
    (each) => each.goal?.byUser && each.text === objective && /create|edit/.test(each.goal.operation),
  )
  const last = history.findLast(({ kind }) => kind !== 'context' && kind !== 'checkpoint')
  return {
    goal: objective && isOwn && goal?.phase === 'active' ? [objective] : [],
    todos: todos ? openItems(todos) : [],
    skills: [...skills],
    running: runningIn(history),
    files: [...files],
    question: [(last?.kind === 'assistant' && questionIn(last.text)) || []].flat(),
  }
}
