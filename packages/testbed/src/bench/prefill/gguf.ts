/** Encodes a GGUF file, version 3, with 32-bit float tensors. */

const ALIGNMENT = 32
const TYPE = { u32: 4, i32: 5, f32: 6, bool: 7, string: 8, array: 9 } as const
const F32_TENSOR = 0

/** A plain number is stored as an unsigned integer, and an `Int32Array` as signed ones. */
export type Value = string | boolean | number | { float: number } | string[] | Int32Array

export interface Tensor {
  /** The fastest dimension first. */
  shape: number[]
  data: Float32Array
}

const bytesOf = (view: ArrayBufferView): Buffer => Buffer.from(view.buffer, view.byteOffset, view.byteLength)
const u32 = (value: number): Buffer => bytesOf(Uint32Array.of(value))
const u64 = (value: number): Buffer => bytesOf(BigUint64Array.of(BigInt(value)))
const string = (value: string): Buffer[] => [u64(Buffer.byteLength(value)), Buffer.from(value)]
const padded = (bytes: Buffer): Buffer => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT)

function typedValue(value: Value): Buffer[] {
  if (typeof value === 'string') return [u32(TYPE.string), ...string(value)]
  if (typeof value === 'boolean') return [u32(TYPE.bool), Buffer.of(Number(value))]
  if (typeof value === 'number') return [u32(TYPE.u32), u32(value)]
  if ('float' in value) return [u32(TYPE.f32), bytesOf(Float32Array.of(value.float))]
  if (value instanceof Int32Array) return [u32(TYPE.array), u32(TYPE.i32), u64(value.length), bytesOf(value)]
  return [u32(TYPE.array), u32(TYPE.string), u64(value.length), Buffer.concat(value.flatMap(string))]
}

export function encodeGguf(metadata: Record<string, Value>, tensors: Record<string, Tensor>): Buffer {
  const header = [Buffer.from('GGUF'), u32(3), u64(Object.keys(tensors).length), u64(Object.keys(metadata).length)]
  for (const [key, value] of Object.entries(metadata)) header.push(...string(key), ...typedValue(value))

  const blocks: Buffer[] = []
  let offset = 0
  for (const [name, { shape, data }] of Object.entries(tensors)) {
    header.push(...string(name), u32(shape.length), ...shape.map(u64), u32(F32_TENSOR), u64(offset))
    const block = padded(bytesOf(data))
    blocks.push(block)
    offset += block.length
  }
  return Buffer.concat([padded(Buffer.concat(header)), ...blocks])
}
