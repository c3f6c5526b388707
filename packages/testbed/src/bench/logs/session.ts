/** Grows a session that stock dsh really wrote into one of any length. */
import { randomUUID } from 'node:crypto'
import { CURRENT_RELEASE, hostFor } from '../../dsh/hosts.ts'
import { Sandbox } from '../../dsh/sandbox.ts'
import { type LogEvent, readLogEvents, sessionLogFiles } from '../../dsh/session-log.ts'
import { runTaskIn } from '../../scenario.ts'
import { CASES } from '../../simulator/cases.ts'
import { startProvider } from '../../simulator/provider.ts'

interface Event extends LogEvent {
  surfaceOp?: 'append' | { op: 'replace'; startSeq: number; endSeq: number }
}

/** The events of the task on stock dsh, with a provider that always summarizes. */
export async function recordTask(): Promise<LogEvent[]> {
  using provider = await startProvider(CASES.obedient)
  using sandbox = new Sandbox({ release: CURRENT_RELEASE, baseURL: provider.baseURL })
  const run = await runTaskIn(sandbox, await hostFor(CURRENT_RELEASE), provider.exchanges)
  if (run.outcome !== 'kept') throw new Error(`stock dsh did not finish the task\n${run.stderr}`)
  return sessionLogFiles(sandbox.home).flatMap(readLogEvents)
}

/** Repeats the task. Each checkpoint replaces the one before it, so the last one hides the whole session. */
export class RepeatedSession {
  readonly id: string = `session-${randomUUID()}`
  readonly header: object = { type: 'session', version: 4, id: this.id, createdAt: Date.now(), cwd: '/project' }
  compactions = 0
  lastCompactionId = ''
  /** Tool results behind the last checkpoint. */
  hiddenResults = 0

  readonly #task: readonly Event[]
  #offset = 0
  #visible: Event[] = []
  #shadowed: number[] = []

  constructor(task: readonly LogEvent[]) {
    this.#task = task
  }

  repeatTask(): LogEvent[] {
    const events = this.#task.map((event) => this.#adopt(event))
    this.#offset = events.at(-1)!.seq + 1
    return events
  }

  #adopt(original: Event): Event {
    const event = { ...original, seq: original.seq + this.#offset, data: { ...original.data } }
    if (event.type === 'compaction/start') {
      this.compactions++
      this.lastCompactionId = randomUUID()
    }
    const compactionId = this.lastCompactionId
    if (event.type.startsWith('compaction/')) event.data.compactionId = compactionId
    if (event.type === 'compaction/summary') {
      const end = (original.data.shadowedSeqs as number[]).at(-1)! + this.#offset
      const hidden = this.#visible.splice(0, this.#visible.findIndex(({ seq }) => seq === end) + 1)
      this.hiddenResults += hidden.filter(({ type }) => type === 'tool/result').length
      this.#shadowed = hidden.map(({ seq }) => seq)
      Object.assign(event.data, { shadowedSeqs: this.#shadowed, shadowedRange: { start: this.#shadowed[0], end } })
    }
    if (event.type === 'system/message') return event
    if (event.surfaceOp === 'append') this.#visible.push(event)
    else if (event.surfaceOp) {
      event.surfaceOp = { op: 'replace', startSeq: this.#shadowed[0]!, endSeq: this.#shadowed.at(-1)! }
      event.data.source = { ...(event.data.source as object), compactionId }
      this.#visible.unshift(event)
    }
    return event
  }
}
