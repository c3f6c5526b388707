/**
 * Decodes dsh's concatenated zstd frames. Node's decoder stops after one frame, and Node's versions disagree on
 * whether a torn one is an error, so the frames are measured here (RFC 8878, section 3.1.1) and decoded one by one.
 */
// Not by name, since `setup` also runs on a Node that has no zstd.
import zlib from 'node:zlib'
import { codeOf } from '../../errors.ts'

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
function frameEnd(file: Buffer, start: number): number | undefined {
  const head = file.subarray(start, start + ZSTD_MAGIC.length + 1)
  if (!head.subarray(0, ZSTD_MAGIC.length).equals(ZSTD_MAGIC.subarray(0, head.length))) return undefined
  const descriptor = head[ZSTD_MAGIC.length]
  if (descriptor === undefined) return Infinity

  const windowBytes = descriptor & 0x20 ? 0 : 1
  const contentSizeBytes = descriptor >> 6 === 0 ? 1 - windowBytes : 1 << (descriptor >> 6)
  const checksumBytes = descriptor & 0x04 ? 4 : 0
  let position = start + head.length + windowBytes + DICTIONARY_ID_BYTES[descriptor & 0x03]! + contentSizeBytes
  for (;;) {
    if (position + BLOCK_HEADER_BYTES > file.length) return Infinity
    const header = file.readUIntLE(position, BLOCK_HEADER_BYTES)
    const size = header >> 3
    // A crash can leave a run of zeros, which would read as endless empty blocks.
    if (header === 0 || size > MAX_BLOCK_BYTES) return undefined
    position += BLOCK_HEADER_BYTES + (((header >> 1) & 0x03) === RUN_LENGTH_BLOCK ? 1 : size)
    if (header & 0x01) return position + checksumBytes
  }
}

/** Yields every whole block, so it also serves for the start of a torn frame. */
function decodeAsStream(frame: Buffer): AsyncIterable<Buffer> {
  return zlib.createZstdDecompress({ chunkSize: MAX_BLOCK_BYTES, finishFlush: zlib.constants.ZSTD_e_flush }).end(frame)
}

/** Nearly every frame is a few kilobytes, for which a stream costs far more than the decoding. */
function decode(frame: Buffer): Iterable<Buffer> | AsyncIterable<Buffer> {
  try {
    // The copy lets go of the decoder's much larger buffer.
    return [Buffer.from(zlib.zstdDecompressSync(frame, { maxOutputLength: ONE_CALL_OUTPUT_BYTES }))]
  } catch (error) {
    if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') return decodeAsStream(frame)
    throw error
  }
}

/** Goes on at the next frame after one that cannot be decoded. */
export async function* decodeFrames(file: Buffer): AsyncGenerator<Buffer | LostBytes> {
  let start = 0
  while (start < file.length) {
    const end = frameEnd(file, start)
    const isTorn = end !== undefined && end > file.length
    try {
      if (isTorn) yield* decodeAsStream(file.subarray(start))
      else if (end !== undefined) {
        yield* decode(file.subarray(start, end))
        start = end
        continue
      }
    } catch (error) {
      if (!/^Z(?:STD)?_/.test(codeOf(error) ?? '')) throw error
    }
    const next = file.indexOf(ZSTD_MAGIC, start + 1)
    yield { reason: isTorn && next < 0 ? 'torn' : 'damaged', offset: start }
    if (next < 0) return
    start = next
  }
}
