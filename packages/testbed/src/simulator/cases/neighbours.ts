/** Other plugins, the shim's options, and the web app. */
import { noteText } from '../task.ts'
import { type Case, HERMES_MARKUP, leaking, preamble, summary, when } from './case.ts'

export const NEIGHBOURS = {
  're-sender': {
    does: 'is fine; a plugin rebuilds each summary request and sends it again',
    neighbour: { acts: 're-sends' },
    answerCompaction: summary,
    limits: { extraRequests: 0 },
  },
  'neighbour-throws': {
    does: 'is as `preamble`; a plugin throws at the first summary request',
    neighbour: { acts: 'throws-once' },
    answerCompaction: preamble,
  },
  'older-gate': {
    does: 'is as `llama-cpp`; a plugin deletes the tools, as dsh-compaction-tools-gate does',
    neighbour: { acts: 'deletes-tools' },
    answerCompaction: leaking(HERMES_MARKUP),
  },
  'older-gate-removed': {
    does: 'leaks a call only when it sees tool messages without tools; that plugin goes after one checkpoint',
    neighbour: { acts: 'deletes-tools', untilFirstCheckpoint: true },
    answerCompaction: when(({ hasTools, hasToolMessages }) => hasToolMessages && !hasTools, { text: HERMES_MARKUP }),
    limits: { endsCached: true },
  },
  'reroute-as-route': {
    does: "is fine; the shim's `reroute` names its target with the provider",
    shimConfig: { reroute: { 'local/stub': 'local/org/other' } },
    answerCompaction: summary,
    limits: { summarizedBy: 'org/other' },
  },
  'closed-stderr': {
    does: "is fine; the reader of dsh's stderr has gone",
    web: { closesStderr: true },
    answerCompaction: summary,
  },
  'oversized-paste': {
    does: 'is fine; the user pastes more than a window, then sends the task',
    web: { firstMessage: `Here is my log:\n${noteText(0, 1200)}` },
    answerCompaction: summary,
  },
} satisfies Record<string, Case>
