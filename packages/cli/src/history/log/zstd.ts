/**
 * Decodes dsh's concatenated zstd frames. Node's decoder stops after one frame, and Node's versions disagree on
 * whether a torn one is an error, so the frames are measured here (RFC 8878, section 3.1.1) and decoded one by one.
 */
import { pipeline } from 'node:stream'
// Not by name, since `setup` also runs on a Node that has no zstd.
import zlib from 'node:zlib'
import { codeOf } from '../../errors.ts'
import { type FileWindow, WINDOW_BYTES } from './file-window.ts'

export const ZSTD_MAGIC: Buffer = Buffer.from([0x28, 0xb5, 0x2f, 0xfd])
const DICTIONARY_ID_BYTES = [0, 1, 2, 4]
const BLOCK_HEADER_BYTES = 3
const RUN_LENGTH_BLOCK = 1
const MAX_BLOCK_BYTES = 128 * 1024
const ONE_CALL_OUTPUT_BYTES = 1024 * 1024

/** Stands between decoded chunks, where bytes of the file were lost. */
export interface LostBytes {
  reason: 'torn' | 'damaged'
  offset: number
}

/** Where the frame at `start` ends: past the end of the file if it is torn, undefined if it is no frame. */
async function frameEnd(file: FileWindow, start: number): Promise<number | undefined> {
  const head = await file.read(start, ZSTD_MAGIC.length + 1)
  if (!head.subarray(0, ZSTD_MAGIC.length).equals(ZSTD_MAGIC.subarray(0, head.length))) return undefined
  const descriptor = head[ZSTD_MAGIC.length]
  if (descriptor === undefined) return Infinity

  const windowBytes = descriptor & 0x20 ? 0 : 1
  const contentSizeBytes = descriptor >> 6 === 0 ? 1 - windowBytes : 1 << (descriptor >> 6)
  const checksumBytes = descriptor & 0x04 ? 4 : 0
  let position = start + head.length + windowBytes + DICTIONARY_ID_BYTES[descriptor & 0x03]! + contentSizeBytes
  for (;;) {
    const bytes = await file.read(position, BLOCK_HEADER_BYTES)
    if (bytes.length < BLOCK_HEADER_BYTES) return Infinity
    const header = bytes.readUIntLE(0, BLOCK_HEADER_BYTES)
    const size = header >> 3
    // A crash can leave a run of zeros, which would read as endless empty blocks.
    if (header === 0 || size > MAX_BLOCK_BYTES) return undefined
    position += BLOCK_HEADER_BYTES + (((header >> 1) & 0x03) === RUN_LENGTH_BLOCK ? 1 : size)
    if (header & 0x01) return position + checksumBytes
  }
}

/** Yields every whole block, so it also serves for the start of a torn frame. */
async function* decodeAsStream(file: FileWindow, start: number, end: number): AsyncGenerator<Buffer> {
  async function* copies(): AsyncGenerator<Buffer> {
    for await (const chunk of file.chunks(start, end)) yield Buffer.from(chunk)
  }
  const decoder = zlib.createZstdDecompress({ chunkSize: MAX_BLOCK_BYTES, finishFlush: zlib.constants.ZSTD_e_flush })
  const inputReleased = new Promise((resolve) => pipeline(copies, decoder, resolve))
  try {
    yield* decoder
  } finally {
    await inputReleased
  }
}

/** Nearly every frame is a few kilobytes, for which a stream costs far more than the decoding. */
async function decodeInOneCall(file: FileWindow, start: number, end: number): Promise<Buffer | undefined> {
  if (end > file.size || end - start > WINDOW_BYTES) return undefined
  try {
    return zlib.zstdDecompressSync(await file.read(start, end - start), { maxOutputLength: ONE_CALL_OUTPUT_BYTES })
  } catch (error) {
    if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') return undefined
    throw error
  }
}

/** Goes on at the next frame after one that cannot be decoded. */
export async function* decodeFrames(file: FileWindow): AsyncGenerator<Buffer | LostBytes> {
  for (let start = 0; start < file.size;) {
    const end = await frameEnd(file, start)
    try {
      const whole = end === undefined ? undefined : await decodeInOneCall(file, start, end)
      if (whole) yield whole
      else if (end !== undefined) yield* decodeAsStream(file, start, Math.min(end, file.size))
      if (end !== undefined && end <= file.size) {
        start = end
        continue
      }
    } catch (error) {
      if (!/^Z(?:STD)?_/.test(codeOf(error) ?? '')) throw error
    }
    const next = await file.indexOf(ZSTD_MAGIC, start + 1)
    const isTorn = next === file.size && end !== undefined && end > file.size
    yield { reason: isTorn ? 'torn' : 'damaged', offset: start }
    start = next
  }
}
