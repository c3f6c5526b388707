/**
 * The conversation model trusts its types, as it may of a live session. A file may be damaged or come from a later dsh,
 * so each field that is read is checked here, once, and dropped if it has another type.
 */
import type { EventData, LogEvent, Route } from '../../../../shim/src/internal.ts'

/** An event, with the fields that only the CLI reads, or the header that comes before the events. */
export interface FileEvent extends LogEvent {
  data?: EventData & { title?: string; header?: { config?: Partial<Route> }; stream?: unknown }
  /** Formats 0 and 1 pack stream chunks into rows that count from this. */
  seq0?: number
  /** Of the header. */
  version?: number
  id?: string
  createdAt?: number
  cwd?: string
  parentSession?: string
  origin?: string
}

type Shape = 'string' | 'number' | 'boolean' | Shape[] | FieldShapes
interface FieldShapes {
  [field: string]: Shape
}

const all = (shape: Shape, ...fields: string[]): FieldShapes =>
  Object.fromEntries(fields.map((field) => [field, shape]))

const BLOCK: FieldShapes = {
  ...all('string', 'type', 'text', 'id', 'name', 'arguments', 'toolCallId'),
  isError: 'boolean',
  attachment: all('string', 'name', 'attachmentId'),
}
BLOCK.content = [BLOCK]

const MESSAGE: FieldShapes = {
  ...all('string', 'id', 'role', 'toolCallId'),
  isError: 'boolean',
  content: [BLOCK],
  source: all('string', 'kind', 'plugin', 'compactionId', 'name'),
}

const EVENT: FieldShapes = {
  ...all('string', 'type', 'id', 'cwd', 'parentSession'),
  ...all('number', 'seq', 'time', 'version', 'createdAt'),
  surfaceOp: all('number', 'start', 'end', 'startSeq', 'endSeq'),
  data: {
    ...MESSAGE,
    ...all(
      'string',
      'compactionId',
      'provider',
      'model',
      'error',
      'rootCallId',
      'subCallId',
      'name',
      'title',
      'operation',
      'args',
    ),
    goal: all('string', 'objective', 'phase'),
    ...all([BLOCK], 'summary', 'rawOutput'),
    message: MESSAGE,
    header: { config: all('string', 'provider', 'model') },
    usage: all('number', 'inputTokens', 'outputTokens', 'cacheReadTokens', 'cacheWriteTokens'),
    shadowedSeqs: ['number'],
    shadowedTokenCount: 'number',
  },
}

/** Changes `value` in place. Fields that `shape` does not name stay as they are. */
function conformed(value: unknown, shape: Shape): unknown {
  if (typeof shape === 'string') return typeof value === shape ? value : undefined
  if (Array.isArray(shape)) {
    return Array.isArray(value) ? value.filter((item) => conformed(item, shape[0]!) !== undefined) : undefined
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return undefined
  const fields = value as Record<string, unknown>
  for (const field in fields) if (Object.hasOwn(shape, field)) fields[field] = conformed(fields[field], shape[field]!)
  return fields
}

/** Undefined for a line that is no event. `seq` is NaN where the line has none. */
export function parseEvent(line: string): FileEvent | undefined {
  try {
    const event = conformed(JSON.parse(line), EVENT) as FileEvent | undefined
    if (event?.type === undefined) return undefined
    event.seq ??= NaN
    return event
  } catch {
    return undefined
  }
}
