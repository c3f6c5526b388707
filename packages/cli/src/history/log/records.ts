/** Streams the records of one log, plain or zstd, and reads on past whatever is wrong with it. */
import { open } from 'node:fs/promises'
import { codeOf, messageOf } from '../../errors.ts'
import { asFields, asNumber, type Fields, isFields } from './fields.ts'
import { FileWindow } from './file-window.ts'
import { type Line, LineSplitter, MAX_RECORD_MIB, OVERSIZED } from './lines.ts'
import { decodeFrames, type LostBytes, startsWithFrame } from './zstd.ts'

const NEWEST_FORMAT = 4

export interface LogRecord {
  type: string
  /** NaN for the header and for packed stream chunks, which are not events. */
  seq: number
  data: Fields
  /** The whole record. */
  fields: Fields
}

/** Stands in the stream where something could not be read. */
export const GAP: LogRecord = { type: 'gap', seq: NaN, data: {}, fields: {} }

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
  oversized: `refused a record over the limit of ${MAX_RECORD_MIB} MiB`,
  unparsable: 'skipped a line that is not a log record',
  unnumbered: 'skipped a record that has no `seq`, which dsh gives every event',
  headless: 'does not start with a dsh session header',
  growing: 'is being written; run again to see what was added',
  open: 'ends in the middle of a turn or a compaction, so dsh is still writing it or was stopped',
}

async function* fromUtf16(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder('utf-16le')
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }))
}

/** The content decides, not the name, unless the start is damaged. Windows PowerShell redirects as UTF-16. */
async function plainBytes(file: FileWindow, path: string): Promise<AsyncIterable<Buffer | LostBytes>> {
  if (await startsWithFrame(file)) return decodeFrames(file)
  const head = await file.read(0, 4)
  if (head[0] === 0xff && head[1] === 0xfe) return fromUtf16(file.chunks())
  const isZstd = /\.zstd?$/.test(path) && !head.toString().trimStart().startsWith('{')
  return isZstd ? decodeFrames(file) : file.chunks()
}

function parseRecord(line: string): LogRecord | undefined {
  try {
    const fields: unknown = JSON.parse(line)
    if (!isFields(fields) || typeof fields.type !== 'string') return undefined
    return { type: fields.type, seq: asNumber(fields.seq) ?? NaN, data: asFields(fields.data), fields }
  } catch {
    return undefined
  }
}

/** Only the header has no number. Formats 0 and 1 pack stream chunks into rows that count from `seq0`. */
function lacksSeq({ type, seq, fields }: LogRecord): boolean {
  return Number.isNaN(seq) && type !== 'session' && !('seq0' in fields)
}

async function* parseRecords(bytes: AsyncIterable<Buffer | LostBytes>, problems: Problems): AsyncGenerator<LogRecord> {
  const splitter = new LineSplitter()
  let lineNumber = 0
  const toRecord = (line: Line, ifUnparsable: string): LogRecord | undefined => {
    lineNumber++
    // Trimming also removes a byte order mark.
    const text = line === OVERSIZED ? undefined : line.trim()
    if (text === '') return undefined
    const record = text && parseRecord(text)
    if (record && !lacksSeq(record)) return record
    const problem = record ? PROBLEMS.unnumbered : line === OVERSIZED ? PROBLEMS.oversized : ifUnparsable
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
      const record = toRecord(line, PROBLEMS.unparsable)
      if (record) yield record
    }
  }
  const last = toRecord(splitter.takeRest(), PROBLEMS.torn)
  if (last) yield last
}

function headerProblem(first: LogRecord | undefined): string | undefined {
  if (first === undefined) return 'the file is empty'
  if (first.type !== 'session') return PROBLEMS.headless
  const version = asNumber(first.fields.version)
  if (version !== undefined && version >= 0 && version <= NEWEST_FORMAT) return undefined
  return (
    `unknown format version ${version ?? '(not a number)'}; ` +
    `read as version ${NEWEST_FORMAT}, so results from it may be incomplete`
  )
}

/** Opens the file for reading only. Its problems are reported after its last record. */
export async function* readRecords(path: string, observer: ReadObserver = {}): AsyncGenerator<LogRecord> {
  const problems = new Problems()
  try {
    await using handle = await open(path, 'r')
    const { size } = await handle.stat()
    const file = new FileWindow(handle, size, (position) => observer.advance?.(path, position))
    const isOpen = { turn: false, compaction: false }
    let first: LogRecord | undefined
    let last: LogRecord | undefined
    for await (last of parseRecords(await plainBytes(file, path), problems)) {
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
