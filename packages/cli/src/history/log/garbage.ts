/**
 * Keeps the process small while gigabytes pass through it. Little stays alive, but on a machine with memory to spare
 * V8 grows its young generation, and lets large strings and spent zstd decoders pile up, to hundreds of megabytes.
 */
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

const BYTES_BETWEEN_COLLECTIONS = 8 * 1024 * 1024
/** Decoding even a tiny frame allocates about this much. */
const MIN_CHUNK_BYTES = 4 * 1024

let bytesSinceCollection = 0
let collect: (() => void) | undefined

function takeOverCollection(): () => void {
  setFlagsFromString('--semi-space-growth-factor=1')
  setFlagsFromString('--expose-gc')
  return runInNewContext('globalThis.gc ?? (() => {})') as () => void
}

/** Call for every chunk that is read. Small inputs never trigger it. */
export function countGarbage(chunkBytes: number): void {
  bytesSinceCollection += Math.max(chunkBytes, MIN_CHUNK_BYTES)
  if (bytesSinceCollection < BYTES_BETWEEN_COLLECTIONS) return
  bytesSinceCollection = 0
  collect ??= takeOverCollection()
  collect()
}
