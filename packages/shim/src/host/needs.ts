/** What a child may need of dsh. A child whose need is not met is off for that session, and the others go on. */
import { agentOf, automaticEngine, serviceFor, serviceOf } from './services.ts'
import type { Agent, Host, Services } from './types.ts'

type Check = (host: Host, agent: Agent) => boolean

const has =
  (name: keyof Services): Check =>
  (host, agent) =>
    serviceFor(host, agent, name) !== undefined

/** Where nothing compacts by itself, a child that serves the engine has no work, and so lacks nothing. */
const forEngine =
  (check: Check): Check =>
  (host, agent) =>
    automaticEngine(host, agent) === undefined || check(host, agent)

const engineHas = (method: 'summarize' | 'compactRegion'): Check =>
  forEngine((host, agent) => typeof automaticEngine(host, agent)?.[method] === 'function')

function hasLog(host: Host, { session }: Agent): boolean {
  return 'events' in session || session.snapshotEvents !== undefined || serviceOf(host, 'sessionQuery') !== undefined
}

const CHECKS = {
  sessions: (host, { session }) => agentOf(host, session.id) !== undefined,
  log: hasLog,
  commands: has('commands'),
  systemPrompt: has('systemPrompt'),
  tools: has('tools'),
  tokenMeter: forEngine(has('tokenMeter')),
  'compaction.summarize': engineHas('summarize'),
  'compaction.compactRegion': engineHas('compactRegion'),
} satisfies Record<string, Check>

export type Need = keyof typeof CHECKS

export function unmetNeed(host: Host, agent: Agent, needs: readonly Need[]): Need | undefined {
  return needs.find((need) => !CHECKS[need](host, agent))
}
