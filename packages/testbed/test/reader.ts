/** A chat whose model reads notes. In its 32k window a summary ahead is due from about the tenth, and used three later. */
import { shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { waitFor } from '../src/dsh/web-server.ts'
import { summary } from '../src/simulator/cases/case.ts'
import { lastNoteRead, readNextNote, taskPrompt } from '../src/simulator/task.ts'
import { openChat } from './chat.ts'

export const WINDOW = { contextWindow: 32_768, asShipped: true }
export const NOTES = 400

export const until = (what, read) =>
  waitFor(
    () => what,
    async () => (await read()) || undefined,
  )
export const savedIn = (events) => compactionsIn(events).flatMap((compaction) => compaction.summary ?? [])
export const endingOf = (events) => events.findLast(({ type }) => type === 'turn/end').data.reason.kind
export const isOpen = ({ kind, isClosed }) => kind === 'compaction' && !isClosed

/** The notes that a main request shows neither in its summary nor as a step of its own. */
export function lostNotes({ body, prompt }) {
  const summarized = Number(/(\d+) done so far/.exec(prompt)?.[1] ?? 0)
  const shown = JSON.stringify(body.messages.map((message) => message.tool_calls))
  const later = Array.from({ length: lastNoteRead(prompt) - summarized }, (_, index) => summarized + index + 1)
  return later.filter((note) => !shown.includes(`note-${note}.txt`))
}

/** The model reads one note for each `step`, and then ends its turn. `onMain` may answer in its place. */
export async function openReader(release, { answerCompaction = summary, config, ...settings } = {}) {
  const model = { stepsLeft: 0, onMain: () => undefined }
  const answerMain = (request) =>
    model.onMain(request) ?? (model.stepsLeft-- > 0 ? readNextNote(request.prompt) : { text: 'So far.' })
  const chat = await openChat(release, {
    behaviour: { answerCompaction },
    steps: NOTES,
    answerMain,
    plugins: [shimRow(config)],
    ...WINDOW,
    ...settings,
  })
  const summaries = () => chat.exchanges.filter(({ kind }) => kind === 'compaction')
  const read = (steps, id = chat.id) => {
    model.stepsLeft = steps
    return chat.web.prompt(id, taskPrompt(NOTES))
  }
  /** Turns of one step, until `isDone`. */
  const readUntil = async (isDone, id = chat.id) => {
    for (let turn = 0; turn < 20; turn++) if (isDone(await read(1, id))) return
    throw new Error('twenty turns were not enough')
  }
  return Object.assign(chat, { model, summaries, read, readUntil })
}
