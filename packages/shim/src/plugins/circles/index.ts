/**
 * Tells the user, once in a turn, when it may be going in circles: it compacts for the third time or more, and since the
 * compaction before has made only calls that it had made already.
 *
 * Hooks: `session/event`.
 */
import type { Notice } from '../../host/chat.ts'
import { conversationOf } from '../../host/log.ts'
import type { Shared } from '../../host/shared.ts'
import { guarded } from '../../host/stderr.ts'
import type { Child } from '../../host/supervisor.ts'
import type { Host, Session } from '../../host/types.ts'
import type { LoggedEntry, Turn } from '../../session/entry.ts'

export const name = 'circles'
export const optional: Child['optional'] = {
  feature: 'The warning about turns that go in circles',
  needs: ['sessions', 'log'],
}

/** Reading files again after a compaction or two is ordinary work. */
const MIN_COMPACTIONS = 3

function circlesNotice(compactions: number): Notice {
  return {
    headline: 'This turn may be going in circles. Stop it and ask for a smaller part of the work.',
    why: `It has been compacted ${compactions} times, and since the last time it has only repeated earlier calls. A model with a larger window helps too.`,
    isProblem: true,
  }
}

/** @param since - the `seq` from which on calls count as recent. */
function onlyRepeats(calls: readonly LoggedEntry[], since: number): boolean {
  const keyOf = ({ tool, text }: LoggedEntry): string => `${tool} ${text}`
  const earlier = new Set(calls.filter(({ seq }) => seq < since).map(keyOf))
  const recent = calls.filter(({ seq }) => seq > since)
  return recent.length > 0 && recent.every((call) => earlier.has(keyOf(call)))
}

export function apply(host: Host, { serves, chat }: Shared): void {
  const told = new WeakSet<Turn>()

  async function check(session: Session): Promise<void> {
    const { entries, turn } = await conversationOf(host, session)
    if (turn?.ending !== 'running' || told.has(turn)) return
    const ofTurn = entries.filter((entry) => entry.turn === turn)
    const compactions = ofTurn.filter(({ kind }) => kind === 'checkpoint').map(({ seq }) => seq)
    if (compactions.length < MIN_COMPACTIONS) return
    const calls = ofTurn.filter(({ kind }) => kind === 'call')
    if (!onlyRepeats(calls, compactions.toSorted((a, b) => a - b).at(-2) ?? 0)) return
    told.add(turn)
    chat.notify(session.id, circlesNotice(compactions.length))
  }

  host.on('session/event', (session, { type, data }) => {
    if (type === 'compaction/end' && data?.error === undefined && serves(session.id)) void guarded(() => check(session))
  })
}
