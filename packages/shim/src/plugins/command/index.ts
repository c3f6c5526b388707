/**
 * Registers `/compaction`, and says when an option is ignored. The other children add their own lines to its answer
 * and handle its subcommands, through two events of the shim's.
 *
 * Hooks: the `commands` service, `session/event`.
 */
import { COMMAND, printNotice } from '../../host/chat.ts'
import { triggerOf } from '../../host/pressure.ts'
import { automaticEngine, serviceFor, serviceOf } from '../../host/services.ts'
import type { Shared } from '../../host/shared.ts'
import { guarded } from '../../host/stderr.ts'
import type { Child } from '../../host/supervisor.ts'
import type { Agent, CommandResult, Host, Session, StatusPart } from '../../host/types.ts'
import { optionsNotice, overview, windowStatus } from './overview.ts'

export const name = 'command'
export const optional: Child['optional'] = { feature: 'The /compaction command', needs: ['commands'] }

/** The figure of the meter in dsh's own page. */
function usedTokens(host: Host, agent: Agent): number | undefined {
  const shown = serviceOf(host, 'sessionProjections')?.snapshot(agent.session).values.contextPressure
  return (
    shown?.projectedTokens ??
    shown?.pressureTokens ??
    serviceFor(host, agent, 'tokenMeter')?.measure(agent.session).totalTokens
  )
}

async function window(host: Host, agent: Agent): Promise<StatusPart> {
  const trigger = await triggerOf(host, agent)
  return windowStatus(trigger, usedTokens(host, agent), automaticEngine(host, agent) !== undefined)
}

async function status(host: Host, owner: Shared, agent: Agent): Promise<CommandResult> {
  const parts: Promise<StatusPart>[] = []
  host.emit('dsh-tool-choice/status', agent, parts)
  const answered = await Promise.all([window(host, agent), ...parts].map((part) => guarded(() => part)))
  return {
    kind: 'success',
    text: overview(
      owner,
      answered.filter((part) => part !== undefined),
    ),
  }
}

async function run(host: Host, owner: Shared | undefined, agent: Agent, input: string): Promise<CommandResult> {
  if (owner === undefined) {
    return { kind: 'error', text: "Not protected: the shim is not in this session's preset. Add it to the profile." }
  }
  const row = owner.chat.takeRow(agent.session)
  if (row !== undefined) return row
  if (input === '') return status(host, owner, agent)
  const answers: Promise<CommandResult>[] = []
  host.emit('dsh-tool-choice/subcommand', agent, input, answers)
  return answers[0] ?? { kind: 'error', text: 'Type /compaction, /compaction restore or /compaction recall WORDS.' }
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
        handler: ({ agent, rawInput }) => run(host, shared.ownerOf(agent.session.id), agent, rawInput.trim()),
      })
    } catch {
      isRegistered = false
    }
  }
  host.on('commands/change', tryToRegister, { global: true })
  tryToRegister()
}

export function apply(host: Host, shared: Shared): void {
  host.inject(['commands'], (scope) => register(scope, shared))
  if (shared.problems.length === 0) return

  const notice = optionsNotice(shared)
  const told = new WeakSet<Session>()
  printNotice(notice)
  host.on('session/event', (session, { type }) => {
    if (type !== 'step/start' || told.has(session) || !shared.serves(session.id)) return
    told.add(session)
    shared.chat.showRow(session.id, notice)
  })
}
