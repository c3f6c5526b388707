/** Gathers what a model needs to take a task up again. */
import { splitCheckpoint } from 'dsh-tool-choice'
import { readSession } from '../audit/session.ts'
import { authorOf, checkpointOf, compactionOf, textIn, toolResultIn } from '../log/events.ts'
import { asFields, asList, asText, type Fields } from '../log/fields.ts'
import { GAP, type ReadObserver, readRecords } from '../log/records.ts'
import { clip } from './fit.ts'
import { isProgramCall, readHistory } from './history.ts'
import type { Target } from './locate.ts'
import { inline, printable, textOf } from './parts.ts'

/** All its text is escaped. */
export interface Gist {
  userMessages: string[]
  /** The newest change last. */
  files: string[]
  summary: string | undefined
  /** One line each, the newest last. */
  steps: string[]
  hasGap: boolean
}

const MAX_STEPS = 20
const STEP_BYTES = 240

const escaped = (text: string): string => [...printable(text)].join('')

/** A call in a message holds its arguments as JSON text, and a program's call as a value. */
function argumentsOf(call: Fields): Fields {
  try {
    return asFields(typeof call.arguments === 'string' ? JSON.parse(call.arguments) : call.arguments)
  } catch {
    return {}
  }
}

function fileChangedBy(call: Fields): string | undefined {
  if (call.name === 'write' || call.name === 'edit') return asText(argumentsOf(call).file_path)
  if (call.name !== 'str_replace_editor') return undefined
  const { command, path } = argumentsOf(call)
  return command === 'view' ? undefined : asText(path)
}

/** The newest summary up to `target` that neither is junk nor was made from any, without its record. */
async function lastGoodSummary({ log, compaction }: Target, observer: ReadObserver): Promise<string | undefined> {
  const { compactions } = await readSession(log, observer)
  const end = compaction ? compactions.findIndex(({ id }) => id === compaction.id) + 1 : compactions.length
  const good = compactions.slice(0, end).findLast(({ verdict, lostIn }) => verdict === 'ok' && lostIn === null)
  if (!good) return undefined
  for await (const record of readRecords(log.file, observer)) {
    if (record.type !== 'compaction/summary' || compactionOf(record) !== good.id) continue
    return escaped(splitCheckpoint(textIn(record.data.summary)).summary.trim())
  }
  return undefined
}

export async function readGist(target: Target, observer: ReadObserver): Promise<Gist> {
  const userMessages: string[] = []
  const files = new Set<string>()
  const steps: string[] = []
  /** The file of each call that has no result yet. A call that fails changes nothing. */
  const changing = new Map<unknown, string | undefined>()
  let hasGap = false

  const addFile = (file: string | undefined, { isError }: Fields): void => {
    if (file === undefined || isError === true) return
    files.delete(file)
    files.add(file)
  }
  const addStep = (text: string): void => {
    if (steps.push(inline(clip(text, STEP_BYTES))) > MAX_STEPS) steps.shift()
  }

  for await (const { record } of readHistory(target, observer)) {
    const { type, data } = record
    const message = type === 'user/message' ? data : asFields(data.message)
    const blocks = asList(message.content).map(asFields)
    if (record === GAP) hasGap = true
    else if (isProgramCall(record)) addFile(fileChangedBy(data), data)
    else if (type === 'tool/result') {
      const result = toolResultIn(message)
      addFile(changing.get(result.toolCallId), result)
      changing.delete(result.toolCallId)
    } else if (type === 'assistant/message') {
      if (textIn(blocks).trim() !== '') addStep(`Said: ${textIn(blocks).trim()}`)
      for (const call of blocks.filter((block) => block.type === 'tool-call')) {
        changing.set(call.id, fileChangedBy(call))
        addStep(`Called ${asText(call.name)} ${asText(call.arguments) ?? ''}`)
      }
    } else if (type === 'user/message' && authorOf(data) === 'user' && checkpointOf(record) === undefined) {
      userMessages.push(escaped(blocks.map(textOf).join('\n')))
    }
  }
  const summary = await lastGoodSummary(target, observer)
  return { userMessages, files: Array.from(files, inline), summary, steps, hasGap }
}
