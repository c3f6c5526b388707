/** The plain bytes of a log, within the limit for one session. */
import { open, stat } from 'node:fs/promises'
import { escapeControls } from 'dsh-tool-choice'
import { UserError } from '../../errors.ts'
import { LINE_FEED } from './lines.ts'
import { decodeFrames, type LostBytes, ZSTD_MAGIC } from './zstd.ts'

/** A real step takes up to about 50 KB and 60 lines, stream chunks included. This is a day at a step in ten seconds. */
export const MAX_LOG_MIB = 512
/** Short lines cost far more to parse than their bytes say. */
export const MAX_LOG_LINES = 2_000_000
const MAX_LOG_BYTES = MAX_LOG_MIB * 2 ** 20

export type Piece = Buffer | LostBytes

export class LogTooLarge extends UserError {
  static readonly reason: string =
    `not read, as it unpacks to more than the limit of ${MAX_LOG_MIB} MiB or ${MAX_LOG_LINES.toLocaleString('en')} ` +
    'lines for one session. Unpack it with `zstd -d` if it is packed, cut it into smaller files with `split -l`, and give those.'

  constructor(path: string) {
    super(escapeControls(`${path}: ${LogTooLarge.reason}`))
  }
}

/** The content decides, not the name, unless the start is damaged. */
function isZstd(bytes: Buffer, path: string): boolean {
  const head = bytes.subarray(0, ZSTD_MAGIC.length)
  if (head.equals(ZSTD_MAGIC)) return true
  return /\.zstd?$/.test(path) && !head.toString().trimStart().startsWith('{')
}

/** Stops once it is past the limit. */
function countLines(bytes: Buffer): number {
  let count = 0
  for (let at = bytes.indexOf(LINE_FEED); at >= 0 && count <= MAX_LOG_LINES; at = bytes.indexOf(LINE_FEED, at + 1))
    count++
  return count
}

/** Unpacks the first `length` bytes of a file, as far as they are asked for. Throws `LogTooLarge` past the limit. */
export async function* unpackStart(path: string, length: number): AsyncGenerator<Piece> {
  if (length > MAX_LOG_BYTES) throw new LogTooLarge(path)
  await using handle = await open(path, 'r')
  const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, 0)
  const file = buffer.subarray(0, bytesRead)
  let bytes = 0
  let lines = 0
  for await (const piece of isZstd(file, path) ? decodeFrames(file) : [file]) {
    if (Buffer.isBuffer(piece)) {
      bytes += piece.length
      lines += countLines(piece)
    }
    if (bytes > MAX_LOG_BYTES || lines > MAX_LOG_LINES) throw new LogTooLarge(path)
    yield piece
  }
}

/** Unpacking is quick and parsing is not, so a log is held against the limit before any of it is parsed. */
export async function unpackWhole(path: string): Promise<{ pieces: Piece[]; hasGrown: boolean }> {
  const { size } = await stat(path)
  const pieces: Piece[] = []
  for await (const piece of unpackStart(path, size)) pieces.push(piece)
  return { pieces, hasGrown: (await stat(path)).size !== size }
}
