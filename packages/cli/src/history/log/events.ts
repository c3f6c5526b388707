/** Streams the events of one log, plain or zstd, and reads on past whatever is wrong with it. */
import { open } from 'node:fs/promises'
import { codeOf, messageOf } from '../../errors.ts'
import { FileWindow } from './file-window.ts'
import { type Line, LineSplitter, MAX_EVENT_MIB, OVERSIZED } from './lines.ts'
import { type FileEvent, parseEvent } from './shape.ts'
import { decodeFrames, type LostBytes, ZSTD_MAGIC } from './zstd.ts'

const NEWEST_FORMAT = 4

/** Stands in the stream where something could not be read. */
export const GAP: FileEvent = { type: 'gap', seq: NaN }

export interface ReadObserver {
  warn?: (file: string, problem: string) => void
  /** The file cannot be trusted to show a loss: it is unreadable, or not what dsh writes. A warning says why. */
  reject?: () => void
  advance?: (file: string, position: number) => void
}

/** One warning for each kind of problem, however often a file has it. */
class Problems {
  readonly #found = new Map<string, { place?: string; count: number }>()

  add(problem: string, place?: string): void {
    const first = this.#found.get(problem)
    if (first) first.count++
    else this.#found.set(problem, { place, count: 1 })
  }

  has(problem: string): boolean {
    return this.#found.has(problem)
  }

  describe(): string[] {
    return Array.from(this.#found, ([problem, { place, count }]) =>
      place === undefined ? problem : `${problem} (${place}${count > 1 ? ` and ${count - 1} more` : ''})`,
    )
  }
}

const PROBLEMS = {
  torn: 'the end is torn, so dsh is still writing it or was stopped; what comes before was read',
  damaged: 'skipped damaged zstd data',
  oversized: `refused an event over the limit of ${MAX_EVENT_MIB} MiB`,
  unparsable: 'skipped a line that is not an event',
  unnumbered: 'skipped a line that has no `seq`, which dsh gives every event',
  headless: 'does not start with a dsh session header',
  growing: 'is being written; run again to see what was added',
  open: 'ends in the middle of a turn or a compaction, so dsh is still writing it or was stopped',
}

/** The content decides, not the name, unless the start is damaged. */
async function plainBytes(file: FileWindow, path: string): Promise<AsyncIterable<Buffer | LostBytes>> {
  const head = await file.read(0, ZSTD_MAGIC.length)
  const isZstd = head.equals(ZSTD_MAGIC) || (/\.zstd?$/.test(path) && !head.toString().trimStart().startsWith('{'))
  return isZstd ? decodeFrames(file) : file.chunks()
}

/** Only the header and packed stream chunks have no number. */
function lacksSeq({ type, seq, seq0 }: FileEvent): boolean {
  return Number.isNaN(seq) && type !== 'session' && seq0 === undefined
}

async function* parseEvents(bytes: AsyncIterable<Buffer | LostBytes>, problems: Problems): AsyncGenerator<FileEvent> {
  const splitter = new LineSplitter()
  let lineNumber = 0
  const toEvent = (line: Line, ifUnparsable: string): FileEvent | undefined => {
    lineNumber++
    // Trimming also removes a byte order mark.
    const text = line === OVERSIZED ? undefined : line.trim()
    if (text === '') return undefined
    const event = text && parseEvent(text)
    if (event && !lacksSeq(event)) return event
    const problem = event ? PROBLEMS.unnumbered : line === OVERSIZED ? PROBLEMS.oversized : ifUnparsable
    problems.add(problem, `line ${lineNumber}`)
    return GAP
  }

  for await (const chunk of bytes) {
    if ('reason' in chunk) {
      problems.add(PROBLEMS[chunk.reason], `byte ${chunk.offset}`)
      splitter.takeRest()
      yield GAP
      continue
    }
    for (const line of splitter.push(chunk)) {
      const event = toEvent(line, PROBLEMS.unparsable)
      if (event) yield event
    }
  }
  const last = toEvent(splitter.takeRest(), PROBLEMS.torn)
  if (last) yield last
}

function headerProblem(first: FileEvent | undefined): string | undefined {
  if (first === undefined) return 'the file is empty'
  if (first.type !== 'session') return PROBLEMS.headless
  const version = first.version
  if (version !== undefined && version >= 0 && version <= NEWEST_FORMAT) return undefined
  return (
    `unknown format version ${version ?? '(not a number)'}; ` +
    `read as version ${NEWEST_FORMAT}, so results from it may be incomplete`
  )
}

/** Opens the file for reading only. Its problems are reported after its last event. */
export async function* readEvents(path: string, observer: ReadObserver = {}): AsyncGenerator<FileEvent> {
  const problems = new Problems()
  try {
    await using handle = await open(path, 'r')
    const { size } = await handle.stat()
    const file = new FileWindow(handle, size, (position) => observer.advance?.(path, position))
    const isOpen = { turn: false, compaction: false }
    let first: FileEvent | undefined
    let last: FileEvent | undefined
    for await (last of parseEvents(await plainBytes(file, path), problems)) {
      first ??= last
      if (last.type === 'turn/start' || last.type === 'turn/end') isOpen.turn = last.type === 'turn/start'
      if (last.type === 'compaction/start') isOpen.compaction = true
      else if (last.type === 'compaction/end' || last.type === 'turn/end') isOpen.compaction = false
      yield last
    }
    const problem = headerProblem(first)
    if (problem) problems.add(problem)
    if (problems.has(PROBLEMS.unnumbered)) observer.reject?.()
    if ((await handle.stat()).size !== size) problems.add(PROBLEMS.growing)
    else if ((isOpen.turn || isOpen.compaction) && last !== GAP) problems.add(PROBLEMS.open)
  } catch (error) {
    if (codeOf(error) === undefined) throw error
    problems.add(`cannot be read: ${messageOf(error)}`)
    observer.reject?.()
    yield GAP
  }
  for (const problem of problems.describe()) observer.warn?.(path, problem)
}
