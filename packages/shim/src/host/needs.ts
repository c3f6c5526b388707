/** What a child may need of dsh. A child whose need is not met is off for that session, and the others go on. */
import { agentOf, automaticEngine, serviceFor, serviceOf } from './services.ts'
import type { Agent, Host } from './types.ts'

type EngineNeed = 'tokenMeter' | 'compaction.summarize' | 'compaction.compactRegion'
export type Need = 'sessions' | 'log' | 'commands' | 'systemPrompt' | 'tools' | EngineNeed

function isMet(host: Host, agent: Agent, need: Need): boolean {
  const { session } = agent
  if (need === 'sessions') return agentOf(host, session.id) !== undefined
  if (need === 'log') return 'events' in session || Boolean(session.snapshotEvents ?? serviceOf(host, 'sessionQuery'))
  if (need === 'commands' || need === 'systemPrompt' || need === 'tools') return Boolean(serviceFor(host, agent, need))
  // Where nothing compacts by itself, a child that serves the engine has no work, and so lacks nothing.
  const engine = automaticEngine(host, agent)
  if (engine === undefined) return true
  if (need === 'tokenMeter') return Boolean(serviceFor(host, agent, need))
  return typeof (need === 'compaction.summarize' ? engine.summarize : engine.compactRegion) === 'function'
}

export function unmetNeed(host: Host, agent: Agent, needs: readonly Need[]): Need | undefined {
  return needs.find((need) => !isMet(host, agent, need))
}
