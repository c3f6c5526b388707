/** What dsh's events mean, where both commands need to know. */
import { asFields, asText } from './fields.ts'
import type { LogRecord } from './records.ts'

/** The compaction whose checkpoint `record` is: the message that took the history's place. */
export function checkpointOf({ type, data }: LogRecord): string | undefined {
  return type === 'user/message' ? asText(asFields(data.source).compactionId) : undefined
}

/** The compaction that `record` is a part of. */
export function compactionOf(record: LogRecord): string | undefined {
  return record.type.startsWith('compaction/') ? asText(record.data.compactionId) : checkpointOf(record)
}
