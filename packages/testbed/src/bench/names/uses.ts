/** Finds, in a session log, what each long tool result told the model that the model then used. */
import { type Block, blocksOf, type LogEvent, messageIn } from '../../../../shim/src/internal.ts'
import { BUDGET } from '../cuts.ts'

const matching = (pattern: RegExp, shape: RegExp) => (text: string) =>
  (text.match(pattern) ?? []).filter((word) => shape.test(word))

/** What counts as a name is a choice, so there are three. */
export const NAME_KINDS = {
  identifiers: matching(/[A-Za-z_]\w{3,}/g, /[a-z][A-Z]|[_\d]/),
  'identifiers and paths': matching(/[A-Za-z_][\w./-]{4,}\w/g, /[a-z][A-Z]|[_./]/),
  'long words': matching(/[A-Za-z_]\w{7,}/g, /./),
} satisfies Record<string, (text: string) => string[]>

export type NameKind = keyof typeof NAME_KINDS
export const KINDS = Object.keys(NAME_KINDS) as NameKind[]

export interface LongResult {
  tool: string
  text: string
  /** The names that first appear in it, and that the model writes in its next messages. */
  used: Record<NameKind, Set<string>>
}

const NEXT_MESSAGES = 5

const byKind = (of: (kind: NameKind) => string[]): Record<NameKind, Set<string>> =>
  Object.fromEntries(KINDS.map((kind) => [kind, new Set(of(kind))])) as Record<NameKind, Set<string>>

/** Its text and its calls' arguments. Up to dsh 0.1.5, a result's text is in a block of its own. */
function textOf(blocks: readonly Block[]): string {
  const texts = blocks.map((block) => {
    if (block.type === 'tool-result') return textOf(block.content ?? [])
    if (block.type === 'tool-call') return block.arguments?.replace(/\\[nrt]/g, ' ')
    return block.type === 'text' ? block.text : undefined
  })
  return texts.filter(Boolean).join('\n')
}

export function* longResults(events: readonly LogEvent[]): Generator<LongResult> {
  const seen = byKind(() => [])
  const tools = new Map<unknown, string | undefined>()
  const waiting: (LongResult & { fresh: LongResult['used']; messages: number })[] = []
  for (const event of events) {
    const { type, surfaceOp } = event
    const message = messageIn(event)
    // A pruned result and a checkpoint only repeat what the log already holds.
    if (!message || type === 'developer/message' || typeof surfaceOp === 'object') continue
    const blocks = blocksOf(message)
    const text = textOf(blocks)
    const names = byKind((kind) => NAME_KINDS[kind](text))

    if (type === 'assistant/message') {
      for (const { id, name } of blocks) tools.set(id, name)
      for (const result of waiting) {
        result.messages++
        for (const kind of KINDS)
          for (const name of names[kind]) if (result.fresh[kind].has(name)) result.used[kind].add(name)
      }
      while (waiting[0]?.messages === NEXT_MESSAGES) yield waiting.shift() as LongResult
    } else if (type === 'tool/result' && text.length > BUDGET) {
      const tool = tools.get(message.toolCallId ?? blocks[0]?.toolCallId) ?? 'unknown'
      const fresh = byKind((kind) => [...names[kind]].filter((name) => !seen[kind].has(name)))
      waiting.push({ tool, text, fresh, used: byKind(() => []), messages: 0 })
    }
    for (const kind of KINDS) for (const name of names[kind]) seen[kind].add(name)
  }
  yield* waiting
}
