/**
 * A request keeps its credentials in a checkpoint only while it is in progress. Before the next turn, that checkpoint
 * is replaced by a masked copy. dsh allows this only in a compaction, so one is run and answered here, without a model.
 */
import { withoutOldCredentials } from '../checkpoint/facts.ts'
import { entriesOf, isCheckpoint } from '../conversation/messages.ts'
import { showRow } from './chat.ts'
import { type Agent, serviceFor, type Session } from './host.ts'
import { conversationOf } from './log.ts'
import { guarded, type Mount } from './mount.ts'
import { replay } from './replay.ts'

async function remask(mount: Mount, agent: Agent, signal: AbortSignal): Promise<void> {
  const { host } = mount
  const { session } = agent
  // Reading the log takes time, and few checkpoints hold a credential.
  const checkpoints = session.deriveMessages().filter(isCheckpoint).flatMap(entriesOf)
  if (checkpoints.every(({ text }) => withoutOldCredentials(text, []) === text)) return
  const { entries, visible } = await conversationOf(host, session)
  const checkpoint = visible.findLast(({ kind }) => kind === 'checkpoint')
  const engine = serviceFor(host, agent, 'compaction')
  // Another engine may not ask for its summary through dsh.
  if (!checkpoint || !engine?.config) return
  const text = withoutOldCredentials(checkpoint.text, entries)
  if (text === checkpoint.text) return

  const stopAnswering = host.on(
    'llm/stream',
    async function* ({ purpose, sessionId }, next) {
      if (purpose !== 'compaction' || sessionId !== session.id) return yield* next()
      // dsh wants a smaller checkpoint. One block in place of two is, even where the mask is longer than the password.
      yield* replay({ content: [{ type: 'text', text }], finish: { kind: 'stop' } })
    },
    { global: true, prepend: true },
  )
  // dsh logs a compaction that fails or is stopped, and the next turn tries again.
  const done = await engine.compactRegion(checkpoint.seq, checkpoint.seq, agent, signal).catch(() => false)
  stopAnswering()
  if (done === false) return
  const headline = 'A credential from an earlier request is now masked. Paste it again if the model needs it.'
  showRow(mount, session.id, 'masked', [headline, 'The checkpoint was replaced by a masked copy.'], 'success')
}

/** @param serves - whether `mount` is the one that serves a session. */
export function registerRemask(mount: Mount, serves: (sessionId: string) => boolean): void {
  const checked = new WeakSet<Session>()
  mount.host.on('session/event', (session, { type }) => void (type === 'turn/start' && checked.delete(session)))
  mount.host.on(
    'agent/pre-step',
    async ({ agent, signal }, next) => {
      const isDue = !checked.has(agent.session) && serves(agent.session.id)
      checked.add(agent.session)
      if (isDue) await guarded(() => remask(mount, agent, signal))
      return next()
    },
    // Ahead of dsh's trigger, whose summary request would carry the credential.
    { prepend: true },
  )
}
