/**
 * The heart of the shim: gets a reply without a tool call on any dsh. Detect the field (detect.ts), and send `none`, or
 * fall back to the gate (gate.ts). Summary requests and other plugins' requests both go by `chooseForm`.
 */
import type { GenerateOptions } from '@deepseek-ai/dsh-llm'
import type { Shared } from '../../host/child.ts'
import { FIRST_FOR_ALL } from '../../host/services.ts'
import type { Host } from '../../host/types.ts'
import { readConfig, type Strategy } from '../../options/config.ts'
import { forRoute } from '../../options/route.ts'
import type { Request } from '../../session/types.ts'
import { noneKeepsCache, supportsToolChoice } from './detect.ts'
import { gate } from './gate.ts'

/** As the patches declare it, so that code which sets it compiles on stock and patched dsh alike. */
declare module '@deepseek-ai/dsh-llm' {
  interface GenerateOptions {
    /** Whether the model may call `tools`. Where a route cannot carry `'none'`, the shim removes the tools. */
    toolChoice?: 'auto' | 'none'
  }
}

/** A request that forbids tool calls. */
export type NoToolCallOptions = GenerateOptions & { toolChoice: 'none' }

/** `unchanged` leaves the tools callable, for the sake of the provider's cache. */
export type Form = 'none' | 'gated' | 'unchanged'

/** With tool messages and no tools, some adapters send `tools: []`. The gate leaves any other such request as it is. */
export function mustGate(request: Request, strategy: Strategy): boolean {
  return strategy === 'gate' || !request.tools?.length
}

/** @param cacheComesFirst - the route has a cache to lose, and the caller judges the reply and can ask again. */
export function chooseForm(llm: object, request: Request, strategy: Strategy, cacheComesFirst: boolean): Form {
  if (mustGate(request, strategy)) return 'gated'
  const isSupported = supportsToolChoice(llm, request)
  if (!cacheComesFirst) return isSupported ? 'none' : 'gated'
  return isSupported && strategy === 'auto' && noneKeepsCache(llm, request) ? 'none' : 'unchanged'
}

/** For other plugins, in every session. The reply is theirs to judge. */
export function toolChoice(host: Host, shared: Shared): void {
  host.on(
    'llm/stream',
    (request, next) => {
      // The summary child has called `chooseForm` for its own requests.
      if (request.toolChoice !== 'none' || request.purpose === 'compaction') return next()
      // A session that no mount serves gets `none` too, but never with another preset's options.
      const { strategy, toolResultMaxChars } = (shared.ownerOf(request.sessionId) ?? readConfig({})).settings
      const form = chooseForm(host.llm, request, forRoute(strategy, request) ?? 'auto', false)
      return form === 'none' ? next() : host.llm.stream(gate(request, { toolResultMaxChars }))
    },
    FIRST_FOR_ALL,
  )
}
