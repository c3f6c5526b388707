/** What `pnpm real-model` prints. */
import { escapeControls, judge, splitCheckpoint } from 'dsh-tool-choice'
import { formatTable } from '../table.ts'
import type { ModelReply } from './relay.ts'
import type { Trial } from './trial.ts'

const EXCERPT_CHARS = 100
const ENDS: Readonly<Record<string, string>> = { length: 'cut off', tool_calls: 'tool call' }

const excerpt = (text: string): string =>
  escapeControls(text.slice(0, EXCERPT_CHARS)) + (text.length > EXCERPT_CHARS ? '…' : '')
const textKind = (text: string): string => (judge({ content: [{ type: 'text', text }] }).ok ? 'summary' : 'junk')

function replyKind({ end, text, failed }: ModelReply): string {
  if (failed) return 'error'
  if (end === undefined) return 'stopped early'
  return end === 'stop' ? textKind(text) : (ENDS[end] ?? escapeControls(end))
}

function checkpointKind(text: string): string {
  const { summary, record, modelFree } = splitCheckpoint(text)
  return (modelFree ? 'model-free' : textKind(summary)) + (record === undefined ? '' : ' + record')
}

function tally(kinds: readonly string[]): string {
  const groups = Map.groupBy(kinds, (kind) => kind)
  return Array.from(groups, ([kind, group]) => `${group.length} ${kind}`).join(', ') || 'nothing'
}

/** Each reply, each compaction, and what dsh and the shim said. */
export function describeTrial({ setup, seed, fate, replies, compactions, stderr }: Trial): string {
  const lines = [
    ...replies.map(
      (reply) => `came back, ${reply.hadTools ? 'with tools' : 'gated'}: ${replyKind(reply)}: ${excerpt(reply.text)}`,
    ),
    ...compactions.map(({ summary, error = '' }) =>
      summary === undefined ? `not saved: ${excerpt(error)}` : `saved: ${checkpointKind(summary)}: ${excerpt(summary)}`,
    ),
    ...stderr.split('\n').flatMap((line) => (line === '' ? [] : `stderr: ${escapeControls(line)}`)),
  ]
  return [`Seed ${seed}, ${setup}: ${fate}`, ...lines].join('\n  ')
}

export function trialTable(trials: readonly Trial[]): string {
  const rows = trials.map(({ seed, setup, replies, compactions, fate }) => [
    String(seed),
    setup,
    tally(replies.map(replyKind)),
    tally(compactions.flatMap(({ summary }) => (summary === undefined ? [] : checkpointKind(summary)))),
    fate,
  ])
  return formatTable(['Seed', 'dsh', 'Came back', 'Saved', 'Task'], rows)
}
