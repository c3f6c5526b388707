/** The one `tool-choice` row: it reads the options, and puts the children in their order. */
import type { Context } from '@deepseek-ai/cordis'
import { Chat } from './host/chat.ts'
import type { Shared } from './host/child.ts'
import { type Child, dispatch } from './host/dispatcher.ts'
import { MainRequests } from './host/main-requests.ts'
import { claimSessions, ownerOf } from './host/owner.ts'
import type { Host } from './host/types.ts'
import { type Config, readConfig } from './options/config.ts'
import { ahead } from './plugins/ahead/index.ts'
import { command } from './plugins/command/index.ts'
import { overflow } from './plugins/overflow/index.ts'
import { Tester } from './plugins/overflow/test-request.ts'
import { recall } from './plugins/recall/index.ts'
import { restore } from './plugins/restore/index.ts'
import { smallWindow } from './plugins/small-window/index.ts'
import { summary } from './plugins/summary/index.ts'
import { toolChoice } from './plugins/tool-choice/index.ts'

export const name = 'tool-choice'
export const inject: string[] = ['llm']

/**
 * Each child runs before those below it, or around them, and all of them before or around dsh's own.
 *
 * - `mainRequests` sees each reply as dsh gets it.
 * - `summary` explains an overflow only once `overflow` has had its last try.
 * - `restore` looks for junk before anything compacts it away.
 * - `overflow` shortens an oversized step before anything compacts everything else in vain.
 * - `ahead` compacts with a prepared summary before `smallWindow` or dsh would ask for a new one.
 */
function childrenOf(host: Host, shared: Shared): Child[] {
  const tester = new Tester(host, shared.mainRequests)
  const { hooks: aheadHooks, writtenAhead } = ahead(host, shared)
  return [
    { hooks: { mainReply: (request, reply) => shared.mainRequests.watch(request, reply) } },
    { hooks: command(host, shared), feature: 'The /compaction command', needs: ['commands'] },
    { hooks: summary(host, shared, writtenAhead, tester) },
    { hooks: restore(host, shared), feature: 'Restoring lost history', needs: ['sessions', 'log'] },
    { hooks: recall(host, shared), feature: 'Recall', needs: ['sessions', 'log', 'tools', 'systemPrompt'] },
    {
      hooks: overflow(host, shared, tester),
      feature: 'Recovery from unrecognized overflows',
      needs: ['sessions', 'log', 'tokenMeter'],
    },
    {
      hooks: aheadHooks,
      feature: 'Writing summaries ahead',
      needs: ['sessions', 'log', 'tokenMeter', 'compaction.summarize', 'compaction.compactRegion'],
    },
    {
      hooks: smallWindow(host, shared),
      feature: 'Compaction in small windows',
      needs: ['sessions', 'log', 'tokenMeter', 'compaction.compactRegion'],
    },
  ]
}

export async function apply(ctx: Context, config?: Config): Promise<void> {
  const host = ctx as unknown as Host
  const shared: Shared = {
    ...readConfig(config),
    ownerOf: (sessionId) => ownerOf<Shared>(host, sessionId),
    chat: new Chat(host),
    mainRequests: new MainRequests(host),
  }
  claimSessions(host, shared, Object.keys(config ?? {}).length > 0)
  const children = childrenOf(host, shared)
  toolChoice(host, shared)
  shared.dispatcher = dispatch(host, shared, children)
}
