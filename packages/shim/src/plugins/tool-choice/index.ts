/**
 * Makes `toolChoice: 'none'` work for other plugins on any dsh. Where the route carries the field (detect.ts), the
 * request passes as it is (none.ts). Elsewhere it is sent without tools (gate.ts). The reply is the caller's to judge.
 *
 * Hooks: `llm/stream`.
 */
import type { Shared } from '../../host/shared.ts'
import type { Host } from '../../host/types.ts'
import { readConfig, type Settings } from '../../options/config.ts'
import { forRoute } from '../../options/route.ts'
import type { Request } from '../../session/types.ts'
import { supportsToolChoice } from './detect.ts'
import { gate } from './gate.ts'

export const name = 'none'

function carriesNone(host: Host, request: Request, settings: Settings): boolean {
  if (!request.tools?.length || forRoute(settings.strategy, request) === 'gate') return false
  return supportsToolChoice(host.llm, request)
}

export function apply(host: Host, shared: Shared): void {
  host.on(
    'llm/stream',
    (request, next) => {
      if (request.toolChoice !== 'none' || request.purpose === 'compaction') return next()
      // A session that no mount serves gets `none` too, but never with another preset's options.
      const { settings } = shared.ownerOf(request.sessionId) ?? readConfig({})
      if (carriesNone(host, request, settings)) return next()
      return host.llm.stream(gate(request, { toolResultMaxChars: settings.toolResultMaxChars }))
    },
    { global: true, prepend: true },
  )
}
