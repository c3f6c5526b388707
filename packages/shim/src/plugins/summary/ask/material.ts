/** Gathers from the session what the checkpoint for a summary request is made of, beside the summary. */
import type { Material } from '../../../checkpoint/assemble.ts'
import { recordBudget, writeRecord } from '../../../checkpoint/budget.ts'
import { type FactOptions, type Facts, factsOf } from '../../../checkpoint/facts.ts'
import { triggerOf } from '../../../host/pressure.ts'
import { agentOf, ASSUMED_WINDOW_TOKENS, hasTool, locationsOf, serviceOf, windowOf } from '../../../host/services.ts'
import { guarded } from '../../../host/stderr.ts'
import type { Host } from '../../../host/types.ts'
import type { Entry } from '../../../session/entry.ts'
import { entriesOf, instructionOf } from '../../../session/messages.ts'
import { RECALL_TOOL } from '../../../session/passages.ts'
import { isSystem, tokensOf } from '../../../session/size.ts'
import type { Message, Request } from '../../../session/types.ts'
import type { Sources } from './summarizers.ts'

/** dsh's preamble and tags around a checkpoint, and the price of our blocks, in its own measure. */
const FRAME_TOKENS = 112
/** dsh compares a checkpoint with the history by this, in any script. */
const DSH_CHARS_PER_TOKEN = 4

/** dsh rejects a checkpoint that is no smaller than what it replaces. */
function roomInPlaceOf(host: Host, replaced: readonly Message[]): number {
  const meter = serviceOf(host, 'tokenMeter')
  let tokens = 0
  for (const message of replaced) tokens += meter?.estimateMessage(message) ?? tokensOf({ messages: [message] })
  return (tokens - FRAME_TOKENS) * DSH_CHARS_PER_TOKEN
}

/** Writes the record once on trial, so that a fault in it costs the record and not the summary. */
function factsFor(history: readonly Entry[], options: FactOptions, bytes: number): Promise<Facts | undefined> {
  return guarded(() => {
    const facts = factsOf(history, options)
    writeRecord(facts, { bytes })
    return facts
  })
}

/** @param takesText - false for an engine that parses the reply, so that nothing may stand beside it. */
export async function materialFor(request: Request, takesText: boolean, sources: Sources): Promise<Material> {
  const { host, shared, conversation } = sources
  const agent = agentOf(host, request.sessionId)
  // After a model switch, the checkpoint has to fit the new model's window.
  const trigger = agent && ((await triggerOf(host, agent, conversation.switchedTo())) ?? (await triggerOf(host, agent)))
  const windowTokens = trigger?.windowTokens ?? (await windowOf(host, request)) ?? ASSUMED_WINDOW_TOKENS
  const fixedTokens = tokensOf({ ...request, messages: request.messages.filter(isSystem) })
  const start = trigger?.start
  const recordBytes = recordBudget(windowTokens, start && start.tokens - start.retainTokens - fixedTokens)

  const instruction = instructionOf(request)
  const replaced = request.messages.filter((message) => message !== instruction && !isSystem(message))
  const visible = agent?.session.deriveMessages() ?? replaced
  const visibleIds = new Set(visible.map(({ id }) => id))
  // Another engine may send the history as text of its own. Which part of the session that covers is not known.
  const holdsMessages = replaced.some(({ id }) => visibleIds.has(id))
  const history = conversation.historyOf(holdsMessages ? replaced : visible)
  const factOptions = locationsOf(host, agent)
  return {
    history,
    facts: takesText && shared.settings.record ? await factsFor(history, factOptions, recordBytes) : undefined,
    factOptions,
    recordBytes,
    recall: takesText && shared.settings.recall && hasTool(agent?.session, RECALL_TOOL),
    roomChars: holdsMessages ? roomInPlaceOf(host, replaced) : Infinity,
    windowTokens,
    hasNews: !holdsMessages || replaced.flatMap(entriesOf).some(({ kind }) => kind !== 'checkpoint'),
  }
}
