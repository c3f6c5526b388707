/**
 * Registers `/compaction`, and says when an option is ignored. The other children add their own lines to its answer
 * and handle its subcommands.
 */
import { COMMAND, printNotice } from '../../host/chat.ts'
import type { Hooks, Shared } from '../../host/child.ts'
import { triggerOf } from '../../host/pressure.ts'
import { automaticEngine, serviceFor, serviceOf } from '../../host/services.ts'
import { guarded } from '../../host/stderr.ts'
import type { Agent, CommandResult, Host, Session } from '../../host/types.ts'
import { optionsNotice, overview, windowStatus } from './overview.ts'

/** The figure of the meter in dsh's own page. */
function usedTokens(host: Host, agent: Agent): number | undefined {
  const shown = serviceOf(host, 'sessionProjections')?.snapshot(agent.session).values.contextPressure
  return (
    shown?.projectedTokens ??
    shown?.pressureTokens ??
    serviceFor(host, agent, 'tokenMeter')?.measure(agent.session).totalTokens
  )
}

async function run(owner: Shared | undefined, agent: Agent, input: string): Promise<CommandResult> {
  if (owner?.dispatcher === undefined) {
    return { kind: 'error', text: "Not protected: the shim is not in this session's preset. Add it to the profile." }
  }
  const row = owner.chat.takeRow(agent.session)
  if (row !== undefined) return row
  const off = { lines: owner.dispatcher.checkNeeds(agent) }
  const all = owner.dispatcher.hooksFor(agent.session.id)
  if (input === '') {
    const parts = await Promise.all(all.map((hooks) => guarded(() => hooks.status?.(agent))))
    return { kind: 'success', text: overview(owner, [...parts.filter((part) => part !== undefined), off]) }
  }
  for (const hooks of all) {
    const answer = await hooks.subcommand?.(agent, input)
    if (answer !== undefined) return answer
  }
  return { kind: 'error', text: 'Type /compaction, /compaction restore or /compaction recall WORDS.' }
}

/** A name can be registered once, so of several mounts the first has it and the next takes over when that unloads. */
function register(host: Host, shared: Shared): void {
  let isRegistered = false
  const tryToRegister = (): void => {
    if (isRegistered) return
    isRegistered = true
    try {
      serviceOf(host, 'commands')?.register({
        ...COMMAND,
        handler: ({ agent, rawInput }) => run(shared.ownerOf(agent.session.id), agent, rawInput.trim()),
      })
    } catch {
      isRegistered = false
    }
  }
  host.on('commands/change', tryToRegister, { global: true })
  tryToRegister()
}

export function command(host: Host, shared: Shared): Hooks {
  host.inject(['commands'], (scope) => register(scope, shared))
  const notice = shared.problems.length > 0 ? optionsNotice(shared) : undefined
  const told = new WeakSet<Session>()
  if (notice !== undefined) printNotice(notice)

  return {
    event(session, { type }) {
      if (notice === undefined || type !== 'step/start' || told.has(session)) return
      told.add(session)
      shared.chat.showRow(session.id, notice)
    },
    async status(agent) {
      const trigger = await triggerOf(host, agent)
      return windowStatus(trigger, usedTokens(host, agent), automaticEngine(host, agent) !== undefined)
    },
  }
}
