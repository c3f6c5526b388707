/** Keeps each child plugin away from the sessions in which dsh lacks what it needs, and says so once. */
import { type Need, unmetNeed } from './needs.ts'
import { perSession, type Shared } from './shared.ts'
import { guarded, printOnce } from './stderr.ts'
import type { Agent, Host } from './types.ts'

export interface Child {
  name: string
  /** What users go without when it is off, and what it needs of dsh. A child without this is never off. */
  optional?: { feature: string; needs: readonly Need[] }
  apply(host: Host, shared: Shared): void
}

export class Supervisor {
  readonly #host: Host
  readonly #children: readonly Child[]
  /** The children that are off in a session, each with the reason. */
  readonly #offIn: (sessionId: string | undefined) => Map<Child, string>

  constructor(host: Host, children: readonly Child[]) {
    this.#host = host
    this.#children = children
    this.#offIn = perSession(host, () => new Map())
  }

  /** The child's own view, in which it serves no session where it is off. */
  sharedWith(child: Child, shared: Shared): Shared {
    return { ...shared, serves: (sessionId) => shared.serves(sessionId) && !this.#offIn(sessionId).has(child) }
  }

  /** Call it after the children have loaded, so that it runs before them. Services come and go, so it looks at each step. */
  listen(serves: Shared['serves']): void {
    this.#host.on(
      'agent/pre-step',
      async ({ agent }, next) => {
        if (serves(agent.session.id)) await guarded(() => this.#check(agent))
        return next()
      },
      { prepend: true },
    )
    this.#host.on(
      'dsh-tool-choice/status',
      (agent, parts) => {
        if (serves(agent.session.id)) parts.push(Promise.resolve({ lines: this.#check(agent) }))
      },
      { global: true },
    )
  }

  #check(agent: Agent): string[] {
    const off = this.#offIn(agent.session.id)
    off.clear()
    for (const child of this.#children) {
      const need = unmetNeed(this.#host, agent, child.optional?.needs ?? [])
      if (need !== undefined) off.set(child, `${child.optional?.feature} is off, because this dsh lacks \`${need}\`.`)
    }
    for (const reason of off.values()) printOnce(`${reason} Summaries are still checked.`)
    return [...off.values()]
  }
}
