/** The events of one log, plain or zstd. Reading goes on past whatever is wrong with it. */
import { codeOf, messageOf } from '../../errors.ts'
import { type Line, LineSplitter, MAX_EVENT_MIB, OVERSIZED } from './lines.ts'
import { type FileEvent, parseEvent } from './shape.ts'
import { type Piece, unpackStart, unpackWhole } from './unpack.ts'

const NEWEST_FORMAT = 4
/** Room for a header and the largest event. */
const LEADING_BYTES = 2 * MAX_EVENT_MIB * 2 ** 20

/** Stands where something could not be read. */
export const GAP: FileEvent = { type: 'gap', seq: NaN }

export interface ReadObserver {
  warn?: (file: string, problem: string) => void
  /** The file cannot be trusted to show a loss: it is unreadable, or not what dsh writes. A warning says why. */
  reject?: () => void
  begin?: (file: string) => void
}

/** One warning for each kind of problem, however often a file has it. */
class Problems {
  readonly #found = new Map<string, { place?: string; count: number }>()

  add(problem: string, place?: string): void {
    const first = this.#found.get(problem)
    if (first) first.count++
    else this.#found.set(problem, { place, count: 1 })
  }

  delete(problem: string): void {
    this.#found.delete(problem)
  }

  has(problem: string): boolean {
    return this.#found.has(problem)
  }

  describe(): string[] {
    return Array.from(this.#found, ([problem, { place, count }]) => {
      if (place === undefined) return problem
      return count === 1 ? `${problem} (${place})` : `${problem} (${place} and ${count - 1} more)`
    })
  }
}

const PROBLEMS = {
  torn: 'the end is torn, so dsh is still writing it or was stopped; what comes before was read',
  damaged: 'skipped damaged zstd data',
  oversized: `refused an event over the limit of ${MAX_EVENT_MIB} MiB`,
  unparsable: 'skipped a line that is not an event',
  unnumbered: 'skipped a line that has no `seq`, which dsh gives every event',
  headless: 'does not start with a dsh session header',
}

/** Only the header and packed stream chunks have no number. */
function lacksSeq({ type, seq, seq0 }: FileEvent): boolean {
  return Number.isNaN(seq) && type !== 'session' && seq0 === undefined
}

/** The event of a line, or else what is wrong with it. */
function eventIn(line: Line, ifUnparsable: string): FileEvent | string {
  if (line === OVERSIZED) return PROBLEMS.oversized
  // Trimming also removes a byte order mark.
  const event = parseEvent(line.trim())
  if (!event) return ifUnparsable
  return lacksSeq(event) ? PROBLEMS.unnumbered : event
}

async function* parseEvents(pieces: AsyncIterable<Piece> | Piece[], problems: Problems): AsyncGenerator<FileEvent> {
  const splitter = new LineSplitter()
  let lineNumber = 0
  const parse = (line: Line, ifUnparsable: string): FileEvent | undefined => {
    lineNumber++
    if (line !== OVERSIZED && line.trim() === '') return undefined
    const event = eventIn(line, ifUnparsable)
    if (typeof event !== 'string') return event
    problems.add(event, `line ${lineNumber}`)
    return GAP
  }

  for await (const piece of pieces) {
    if ('reason' in piece) {
      problems.add(PROBLEMS[piece.reason], `byte ${piece.offset}`)
      splitter.takeRest()
      yield GAP
      continue
    }
    for (const line of splitter.push(piece)) {
      const event = parse(line, PROBLEMS.unparsable)
      if (event) yield event
    }
  }
  const last = parse(splitter.takeRest(), PROBLEMS.torn)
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

/** Enough of a file's events to tell what it is. Problems are passed over. */
export function leadingEvents(path: string, size: number): AsyncGenerator<FileEvent> {
  return parseEvents(unpackStart(path, Math.min(size, LEADING_BYTES)), new Problems())
}

/**
 * Opens the file for reading only. Its problems are reported after its last event. Ending in mid-turn is none: every
 * session that is running or was killed does. Throws `LogTooLarge`.
 */
export async function* readEvents(path: string, observer: ReadObserver = {}): AsyncGenerator<FileEvent> {
  const problems = new Problems()
  observer.begin?.(path)
  try {
    const { pieces, hasGrown } = await unpackWhole(path)
    let first: FileEvent | undefined
    for await (const event of parseEvents(pieces, problems)) {
      first ??= event
      yield event
    }
    const problem = headerProblem(first)
    if (problem) problems.add(problem)
    if (problems.has(PROBLEMS.unnumbered)) observer.reject?.()
    // dsh was in the middle of a write.
    if (hasGrown) problems.delete(PROBLEMS.torn)
  } catch (error) {
    if (codeOf(error) === undefined) throw error
    problems.add(`cannot be read: ${messageOf(error)}`)
    observer.reject?.()
  }
  for (const problem of problems.describe()) observer.warn?.(path, problem)
}
