/** Shows a notice in the chat. dsh logs it as a run of `/compaction`, so the session still opens without the shim. */
import type { Notice } from '../chat/notices.ts'
import type { CommandResult } from './host.ts'
import { guarded, type Mount } from './mount.ts'

export const COMMAND = {
  name: 'compaction',
  description: 'Show how compaction stands in this session, or give back what it lost',
  input: { hint: '[restore]' },
} as const

/** Each `kind` shows once in a session. The model never sees it. An `error` shows in red. */
export function showRow(
  { host, sessions }: Mount,
  sessionId: string | undefined,
  kind: string,
  notice: Notice,
  tone: CommandResult['kind'] = 'error',
): void {
  const state = sessions.of(sessionId)
  if (sessionId === undefined || state.told.has(kind)) return
  state.told.add(kind)
  const show = (): unknown => {
    const [agent, commands] = [host.get('agents')?.get(sessionId), host.get('commands')]
    if (!agent || commands?.find(agent, COMMAND.name)?.description !== COMMAND.description) return undefined
    state.notice = { kind: tone, text: notice.join('\n') }
    return commands.execute(agent, `/${COMMAND.name}`, [], new AbortController().signal)
  }
  // dsh takes no event while it publishes one.
  queueMicrotask(() => void guarded(show))
}
