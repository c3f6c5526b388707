/**
 * The one way to tell the user. dsh logs a row as a run of `/compaction`, so the model never sees it, and the session
 * still opens without the shim.
 */
import { agentOf, serviceOf } from './services.ts'
import { guarded, print } from './stderr.ts'
import type { CommandResult, Host } from './types.ts'

export const COMMAND = {
  name: 'compaction',
  description: 'Show how compaction stands in this session, or restore or recall what it hid',
  input: { hint: '[restore | recall WORDS]' },
} as const

export interface Notice {
  /** What happened and what to do. Until it is clicked, a row shows about 95 characters. */
  headline: string
  why: string
  /** A problem's row shows in red. */
  isProblem: boolean
}

export function printNotice({ headline, why }: Notice): void {
  print(`${headline} ${why}`)
}

export class Chat {
  readonly #host: Host
  readonly #rows = new WeakMap<object, CommandResult[]>()

  constructor(host: Host) {
    this.#host = host
  }

  /** A row, and with it a line on stderr for those who have no chat. */
  notify(sessionId: string | undefined, notice: Notice): void {
    printNotice(notice)
    this.showRow(sessionId, notice)
  }

  showRow(sessionId: string | undefined, notice: Notice): void {
    // dsh takes no event while it publishes one.
    queueMicrotask(() => void guarded(() => this.#run(sessionId, notice)))
  }

  /** For the handler of `/compaction`: the row that this run is to show, if the shim started it. */
  takeRow(session: object): CommandResult | undefined {
    return this.#rows.get(session)?.shift()
  }

  async #run(sessionId: string | undefined, { headline, why, isProblem }: Notice): Promise<void> {
    const agent = agentOf(this.#host, sessionId)
    const commands = serviceOf(this.#host, 'commands')
    if (agent === undefined || commands === undefined) return
    if (commands.find(agent, COMMAND.name)?.description !== COMMAND.description) return
    const waiting = this.#rows.get(agent.session) ?? []
    waiting.push({ kind: isProblem ? 'error' : 'success', text: `${headline}\n${why}` })
    this.#rows.set(agent.session, waiting)
    await commands.execute(agent, `/${COMMAND.name}`, [], new AbortController().signal)
  }
}
