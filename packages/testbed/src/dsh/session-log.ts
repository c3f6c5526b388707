/** Reads small, complete session logs. It shares no code with the CLI's reader, so that it can check that one. */
import { globSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { zstdDecompressSync } from 'node:zlib'
import type { TokenUsage } from '@deepseek-ai/dsh-llm'

export interface LogEvent {
  type: string
  seq: number
  data: Record<string, unknown>
}

export interface LoggedCompaction {
  id: string
  /** The text that replaced the history, if any did. */
  summary?: string
  error?: string
  model?: string
  usage?: TokenUsage
}

interface SummaryData {
  summary: { text: string }[]
  model: string
  usage?: TokenUsage
}

export function sessionLogFiles(home: string): string[] {
  return globSync(join(home, 'sessions/*/*/session*.jsonl.zstd'))
}

export function readLogEvents(file: string): LogEvent[] {
  const frames: Buffer[] = []
  for (let rest = readFileSync(file); rest.length > 0;) {
    const frame = zstdDecompressSync(rest, { info: true }) as unknown as {
      buffer: Buffer
      engine: { bytesWritten: number }
    }
    frames.push(frame.buffer)
    rest = rest.subarray(frame.engine.bytesWritten)
  }
  const [, ...lines] = Buffer.concat(frames).toString().trimEnd().split('\n')
  return lines.map((line) => JSON.parse(line) as LogEvent)
}

export function compactionsIn(events: LogEvent[]): LoggedCompaction[] {
  const compactions = new Map<string, LoggedCompaction>()
  for (const { type, data } of events) {
    if (!/^compaction\/(?:start|summary|end)$/.test(type)) continue
    const id = data.compactionId as string
    const compaction = compactions.get(id) ?? { id }
    compactions.set(id, compaction)
    if (type === 'compaction/end') compaction.error = data.error as string | undefined
    if (type === 'compaction/summary') {
      const { summary, model, usage } = data as unknown as SummaryData
      Object.assign(compaction, { summary: summary.map((block) => block.text).join(''), model, usage })
    }
  }
  return [...compactions.values()]
}
