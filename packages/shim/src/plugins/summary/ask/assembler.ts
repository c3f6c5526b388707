/** Assembles a stream's chunks into a reply, up to the point where the rest could not save it. */
import { leadsToMarkup, WATCHED_CHARS } from '../../../judge/markup.ts'
import type { Block, Chunk, Finish, Usage } from '../../../session/types.ts'

/** Several times what any tokenizer averages, so that only a server which ignores the cap gets there. */
const MAX_CHARS_PER_TOKEN = 16
const MIN_LIMIT_CHARS = 16_384
const UNCAPPED_TOKENS = 65_536

export interface StreamedReply {
  content: Block[]
  finish: Finish
  usage?: Usage
}

export class ReplyAssembler {
  readonly #blocks = new Map<number, Block>()
  readonly #closed = new Set<number>()
  #charsLeft: number
  #finish: Finish | undefined
  #usage: Usage | undefined
  #hasFailed = false

  constructor(maxTokens = UNCAPPED_TOKENS) {
    this.#charsLeft = Math.max(MIN_LIMIT_CHARS, maxTokens * MAX_CHARS_PER_TOKEN)
  }

  /** True once the reply holds a call or markup, or has run far past its cap. From then on only usage is taken. */
  get hasFailed(): boolean {
    return this.#hasFailed
  }

  /** A stream that stopped without a finish counts as cut off. */
  get reply(): StreamedReply {
    return { content: [...this.#blocks.values()], finish: this.#finish ?? { kind: 'max-tokens' }, usage: this.#usage }
  }

  push(chunk: Chunk): void {
    if (chunk.type === 'usage') {
      this.#usage = chunk.usage
      return
    }
    if (this.#hasFailed) return
    if (chunk.type === 'finish') {
      this.#finish = chunk.reason
      return
    }
    if (this.#closed.has(chunk.index)) return
    switch (chunk.type) {
      case 'text-delta':
        return this.#append(chunk.index, 'text', chunk.text)
      case 'reasoning-delta':
        return this.#append(chunk.index, 'reasoning', chunk.text)
      case 'tool-call-delta':
        return this.#call(chunk.index, chunk.name, chunk.argumentsDelta)
      case 'block-end':
        return this.#close(chunk.index, chunk.block)
    }
  }

  #call(index: number, name: string | undefined, args: string | undefined): void {
    this.#blocks.set(index, { type: 'tool-call', name, arguments: args })
    this.#hasFailed = true
  }

  #append(index: number, type: string, piece: string): void {
    if (piece === '') return
    const kept = piece.slice(0, this.#charsLeft)
    this.#charsLeft -= kept.length
    const before = this.#blocks.get(index)?.text ?? ''
    this.#blocks.set(index, { type, text: before + kept })
    if (kept.length < piece.length) this.#hasFailed = true
    if (type === 'text' && before.length < WATCHED_CHARS && leadsToMarkup(before + kept)) this.#hasFailed = true
  }

  /** The closing block overrides the deltas, as it does in dsh; some adapters send no deltas at all. */
  #close(index: number, block: Block): void {
    if (block.type === 'tool-call') return this.#call(index, block.name, block.arguments)
    const streamed = this.#blocks.get(index)?.text?.length ?? 0
    this.#append(index, block.type, block.text?.slice(streamed) ?? '')
    if (this.#charsLeft <= 0) this.#hasFailed = true
    if (this.#hasFailed) return
    // Each block costs a character, so that endless empty ones run out of room too.
    this.#charsLeft--
    this.#blocks.set(index, block)
    this.#closed.add(index)
  }
}
