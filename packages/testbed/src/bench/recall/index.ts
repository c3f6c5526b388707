/** How often recall finds the line that was asked for, in a folder of real session logs. */
import { answerBytes, Conversation, type LogEvent, passagesOf, recall } from '../../../../shim/src/internal.ts'
import { count, percent } from '../../numbers.ts'
import { formatTable } from '../../table.ts'
import type { BenchOptions, Figures } from '../section.ts'
import { sessionsIn } from '../session-logs.ts'
import { PlainSearch } from './plain-search.ts'
import { questionsFor, WAYS } from './questions.ts'

const WINDOW_TOKENS = 128_000
const MIN_FOUND = 0.98
const MIN_RATIO = 2

interface Result {
  way: string
  recall: boolean
  substring: boolean
  anyWord: boolean
}

function resultsFor(events: readonly LogEvent[]): Result[] {
  const conversation = new Conversation(events)
  // As if one checkpoint had replaced the whole session, which leaves the most to search.
  conversation.visible.length = 0
  const passages = passagesOf(conversation)
  const plain = new PlainSearch(passages, answerBytes(WINDOW_TOKENS))
  const entries = passages.map(({ entry, text }) => ({ ...entry, text })).reverse()
  return questionsFor(entries).map(({ way, query, line }) => ({
    way,
    recall: recall(conversation, query, WINDOW_TOKENS).text.includes(line),
    substring: plain.substring(query).includes(line),
    anyWord: plain.anyWord(query).includes(line),
  }))
}

/** @throws if the logs hold nothing to ask for. */
export async function run({ logs: folder = '' }: BenchOptions): Promise<Figures> {
  let sessions = 0
  const results: Result[] = []
  for await (const events of sessionsIn(folder)) {
    sessions++
    results.push(...resultsFor(events))
  }
  if (results.length === 0) {
    throw new Error(`${folder} holds no tool result with a name in it. Give a folder with more sessions.`)
  }

  const found = (ways: readonly string[], by: Exclude<keyof Result, 'way'>): number =>
    results.filter((result) => ways.includes(result.way) && result[by]).length
  const asked = (ways: readonly string[]): number => results.filter(({ way }) => ways.includes(way)).length
  const cells = WAYS.filter((way) => asked([way]) > 0).map((way) => [
    way,
    count(asked([way])),
    ...(['recall', 'substring', 'anyWord'] as const).map((by) => percent(found([way], by) / asked([way]))),
  ])
  const [byName, otherWords] = [WAYS.slice(0, 1), WAYS.slice(2)]
  const [ours, plain] = [found(otherWords, 'recall'), found(otherWords, 'substring')]
  const table = formatTable(['A line is asked for', 'Queries', 'Recall', 'Substring', 'Any word'], cells)
  return {
    table: `${count(sessions)} sessions.\n\n${table}`,
    targets: [
      {
        name: `${MIN_FOUND * 100}% of the lines are found by their rarest name`,
        measured: `${count(found(byName, 'recall'))} of ${count(asked(byName))}`,
        holds: found(byName, 'recall') >= MIN_FOUND * asked(byName),
      },
      {
        name: `in other words, at least ${MIN_RATIO} times as many as by substring`,
        measured: `${count(ours)} against ${count(plain)}, of ${count(asked(otherWords))}`,
        holds: ours > 0 && ours >= MIN_RATIO * plain,
      },
    ],
  }
}
