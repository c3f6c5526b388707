/** Real session logs, read as the CLI reads them. */
import { type ReadObserver, readEvents } from '../../../cli/src/history/log/events.ts'
import { findLogs } from '../../../cli/src/history/log/find.ts'
import type { LogEvent } from '../../../shim/src/internal.ts'

/** The events of each session under `folder`, one session at a time. */
export async function* sessionsIn(folder: string): AsyncGenerator<LogEvent[]> {
  const observer: ReadObserver = { warn: (file, problem) => console.error(`${file}: ${problem}`) }
  for (const { file } of await findLogs([folder], observer)) {
    const events: LogEvent[] = []
    for await (const event of readEvents(file, observer)) events.push(event)
    yield events
  }
}
