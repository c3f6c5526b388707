/** A run in a few lines, for finding out why a row is wrong. */
import type { TaskRun } from '../scenario.ts'
import type { Exchange } from '../simulator/provider.ts'
import { isWholeSummary } from '../simulator/task.ts'
import { type Answer, outputCap } from '../simulator/wire.ts'

const excerpt = (text: string, length = 50): string => JSON.stringify(text.slice(0, length))

/** Such as `gated`, or `with tools + none`. */
export function formOf({ hasTools, hasToolMessages, forbidsCalls }: Exchange): string {
  const form = hasTools ? 'with tools' : hasToolMessages ? 'tools deleted' : 'gated'
  return forbidsCalls ? `${form} + none` : form
}

function describeAnswer({ error, stall, drop, reasoning, text, call, truncated }: Answer): string {
  if (error) return `${error.status} ${excerpt(error.message)}`
  const said = text && (isWholeSummary(text) ? 'summary' : excerpt(text))
  const parts = [reasoning && 'reasoning', said, call && 'call', truncated && 'cut', stall && 'stall', drop && 'drop']
  return parts.filter(Boolean).join(' + ') || 'nothing'
}

function describeExchange(exchange: Exchange): string {
  const { kind, step, body, tokens, uncachedTokens, answer, usage } = exchange
  const effort = body.thinking?.type === 'disabled' ? 'off' : body.reasoning_effort
  const facts = [
    kind === 'main' ? 'MAIN' : formOf(exchange),
    body.model,
    effort && `effort ${effort}`,
    `cap ${outputCap(body)}`,
  ]
  const sent = `${facts.filter(Boolean).join(', ')}, ${tokens} tokens (${uncachedTokens} uncached)`
  return `step ${step}: ${sent} -> ${describeAnswer(answer)} (${usage.completion_tokens} out)`
}

/** Each summary request and each main request that failed, then dsh's log, stderr and stdout. */
export function traceOf({ exchanges, compactions, stderr, stdout, exitCode }: TaskRun): string {
  const notable = exchanges.filter(({ kind, answer }) => kind === 'compaction' || answer.error || answer.truncated)
  const logged = compactions.map(({ summary, error = '' }) =>
    summary === undefined
      ? `log: error ${excerpt(error, 200)}`
      : `log: saved ${summary.length} characters, ${excerpt(summary)}`,
  )
  const errorLines = stderr.split('\n').flatMap((line) => (/^(?!\s+at )./.test(line) ? `stderr: ${line}` : []))
  return [...notable.map(describeExchange), ...logged, ...errorLines, `exit ${exitCode}: ${excerpt(stdout, 200)}`].join(
    '\n',
  )
}
