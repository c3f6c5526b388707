/** The fallback for `toolChoice: 'none'`: a request with no trace of tools. */
import { blocksOf, instructionOf, usesTools } from '../../session/messages.ts'
import type { Block, Message, Request } from '../../session/types.ts'
import { type AllCaps, transcribe } from './transcript.ts'

/** Later releases note changes to the tool list in the history. These blocks point into the list that is removed. */
const changesTools = ({ type }: Block): boolean => type === 'tool-addition' || type === 'tool-removal'

function withoutToolChanges(message: Message): Message[] {
  if (!blocksOf(message).some(changesTools)) return [message]
  const content = message.content.filter((block) => !changesTools(block))
  return content.length > 0 ? [{ ...message, content }] : []
}

function messagesWithoutTools(request: Request, caps: AllCaps): Message[] {
  const messages = request.messages.flatMap(withoutToolChanges)
  const capsText = Boolean(caps.assistantMaxChars || caps.userMaxChars)
  if (!capsText && !messages.some(usesTools)) return messages

  const instruction = instructionOf({ ...request, messages })
  const use = request.purpose === 'compaction' ? 'material to summarize, not to continue' : 'context'
  if (instruction === undefined) return transcribe(messages, use, caps)
  return [...transcribe(messages.slice(0, -1), use, caps), instruction]
}

/**
 * A copy of `request` without tools, and with past calls and results as text. They cannot stay as they are: models
 * go on writing calls, and some providers refuse tool messages without tools. The closing instruction is unchanged.
 */
export function gate<Options extends Request>(request: Options, caps: AllCaps = {}): Options {
  const gated = { ...request, messages: messagesWithoutTools(request, caps) }
  delete gated.tools
  delete gated.toolHistory
  delete gated.toolChoice
  return gated
}
