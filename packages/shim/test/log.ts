/** Writes a session's events as dsh 0.2.1 does. */
import { recordBudget } from '../src/checkpoint/budget.ts'
import { factsOf } from '../src/checkpoint/facts.ts'
import { Conversation } from '../src/session/conversation.ts'
import { text } from './fixtures.ts'

export class Log {
  events = []
  #surface = []

  add(type, data = {}) {
    this.events.push({ type, seq: this.events.length, data })
    return this
  }

  #show(type, message, more) {
    const withId = { id: `m${this.events.length}`, ...message }
    this.#surface.push(this.events.length)
    return this.add(type, type === 'user/message' ? withId : { message: withId, ...more })
  }

  /** A message in the user's role. */
  tell(source, ...content) {
    const blocks = content.map((block) => (typeof block === 'string' ? text(block) : block))
    return this.#show('user/message', { role: 'user', content: blocks, source })
  }

  /** Starts a turn. */
  say(...content) {
    return this.add('turn/start')
      .add('step/start')
      .tell({ kind: 'user' }, ...content)
  }

  reply(said) {
    return this.#show('assistant/message', { role: 'assistant', content: [text(said)] })
  }

  end(reason = { kind: 'completed' }) {
    return this.add('turn/end', { reason })
  }

  /** @param meanwhile - logs what happens while the call runs. */
  call(name, input, output = '', { isError = false, meanwhile } = {}) {
    const id = `call${this.events.length}`
    const content = [{ type: 'tool-call', id, name, arguments: JSON.stringify(input) }]
    this.#show('assistant/message', { role: 'assistant', content })
    meanwhile?.(this, id)
    return this.#show('tool/result', { role: 'tool', toolCallId: id, isError, content: [text(output)] })
  }

  goal(operation, objective, phase = 'active') {
    return this.add('goal/change', { operation, goal: objective && { objective, phase } })
  }

  /** Replaces all but the last `tail` messages. */
  compact(saved, tail = 0) {
    const compactionId = `c${this.events.length}`
    const shadowedSeqs = this.#surface.splice(0, Math.max(1, this.#surface.length - tail))
    this.add('compaction/summary', { compactionId, shadowedSeqs, summary: [text(saved)], llmStreamCall: true })
    this.tell({ kind: 'compact-checkpoint', compactionId }, `<compacted-summary>${saved}</compacted-summary>`)
    this.#surface.unshift(this.#surface.pop())
    return this.add('compaction/end', { compactionId })
  }

  /** As a rewind plugin does. */
  replaceLast(count, content) {
    const replaced = this.#surface.splice(-count)
    this.tell({ kind: 'plugin:rewind' }, ...content)
    this.events.at(-1).surfaceOp = { op: 'replace', startSeq: replaced[0], endSeq: replaced.at(-1) }
    return this
  }

  get conversation() {
    return new Conversation(this.events)
  }

  get messages() {
    return this.#surface.map((seq) => this.events[seq].data.message ?? this.events[seq].data)
  }

  get history() {
    return this.conversation.historyOf(this.messages)
  }
}

/** What a checkpoint for the whole of `log` is made of, in a 32k window. */
export function materialOf({ history }, more = {}) {
  const sizes = { recordBytes: recordBudget(32_768), roomChars: Infinity, windowTokens: 32_768 }
  return { history, facts: factsOf(history), factOptions: {}, hasNews: true, ...sizes, ...more }
}
