/** The one `tool-choice` row: it reads the options, and loads the child plugins. */
import type { Context } from '@deepseek-ai/cordis'
import { Chat } from './host/chat.ts'
import { MainRequests } from './host/main-requests.ts'
import { claimSessions, ownerOf } from './host/owner.ts'
import type { Shared } from './host/shared.ts'
import { guarded } from './host/stderr.ts'
import { type Child, Supervisor } from './host/supervisor.ts'
import type { Host } from './host/types.ts'
import { type Config, readConfig } from './options/config.ts'
import * as ahead from './plugins/ahead/index.ts'
import * as command from './plugins/command/index.ts'
import * as overflow from './plugins/overflow/index.ts'
import * as recall from './plugins/recall/index.ts'
import * as restore from './plugins/restore/index.ts'
import * as smallWindow from './plugins/small-window/index.ts'
import * as summary from './plugins/summary/index.ts'
import { toolChoice } from './plugins/tool-choice/index.ts'

export const name = 'tool-choice'
export const inject: string[] = ['llm']

/**
 * Where several listen to one of dsh's hooks, each runs around those below it, and all of them around dsh's own.
 *
 * - `summary` explains an overflow only once `overflow` has had its last try.
 * - `restore` looks for junk before anything compacts it away. It and `recall` add their messages after that.
 * - `overflow` shortens an oversized step before anything compacts everything else in vain.
 * - `ahead` compacts with a prepared summary before `small-window` or dsh would ask for a new one.
 */
export const CHILDREN: readonly Child[] = [{ name: 'none', apply: toolChoice }, summary, restore, recall, overflow, ahead, smallWindow, command]

export async function apply(ctx: Context, config?: Config): Promise<void> {
  const host = ctx as unknown as Host
  const shared: Shared = {
    ...readConfig(config),
    ownerOf: (sessionId) => ownerOf<Shared>(host, sessionId),
    serves: (sessionId) => shared.ownerOf(sessionId) === shared,
    chat: new Chat(host),
    mainRequests: new MainRequests(host),
  }
  claimSessions(host, shared, Object.keys(config ?? {}).length > 0)
  const supervisor = new Supervisor(host, CHILDREN)
  // Each child prepends its listeners, so the last to load runs first.
  for (const child of CHILDREN.toReversed()) {
    const load = (own: Host): void => void guarded(() => child.apply(own, supervisor.sharedWith(child, shared)))
    await host.plugin({ name: `${name}/${child.name}`, inject, apply: load })
  }
  supervisor.listen(shared.serves)
  shared.mainRequests.listen(shared.serves)
}
