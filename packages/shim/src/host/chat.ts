/** Shows a notice in the chat. dsh logs it as a run of `/compaction`, so the session still opens without the shim. */
import type { Notice } from '../plugins/summary/notices.ts'
import type { Row } from '../chat/rows.ts'
import { guarded, type Mount, print } from './mount.ts'

export const COMMAND = {
  name: 'compaction',
  description: 'Show how compaction stands in this session, or restore or recall what it hid',
  input: { hint: '[restore | recall WORDS]' },
} as const

/** Each `kind` shows once in a session. The model never sees it. False where it has shown already. */
export function showRow(
  { host, sessions }: Mount,
  sessionId: string | undefined,
  kind: string,
  notice: Notice,
  tone: Row['kind'] = 'error',
): boolean {
  const { rows } = sessions.of(sessionId)
  if (sessionId === undefined || rows.hasShown(kind)) return false
  rows.markShown(kind)
  const show = (): unknown => {
    const [agent, commands] = [host.get('agents')?.get(sessionId), host.get('commands')]
    if (!agent || commands?.find(agent, COMMAND.name)?.description !== COMMAND.description) return undefined
    rows.put({ kind: tone, text: notice.join('\n') })
    return commands.execute(agent, `/${COMMAND.name}`, [], new AbortController().signal)
  }
  // dsh takes no event while it publishes one.
  queueMicrotask(() => void guarded(show))
  return true
}

/** The row, and with it a line on stderr, for those who have no chat. */
export function announce(...row: Parameters<typeof showRow>): void {
  const [, , , notice] = row
  if (showRow(...row)) print(notice.join(' '))
}
