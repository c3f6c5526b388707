/** Summary requests of a given size. */
import type { Message, Request } from 'dsh-tool-choice'
import type { Capture } from '../tool-output/capture.ts'
import { pick, times } from '../tool-output/fixture.ts'

type Step = Pick<Capture, 'command' | 'output'>

/** dsh moves a longer result to a file. */
const MAX_INLINE_CHARS = 50_000

function messagesOf({ command, output }: Step, index: number): Message[] {
  const id = `call_${index}`
  const call = { type: 'tool-call', id, name: 'bash', arguments: JSON.stringify({ command }) }
  const result = { type: 'tool-result', toolCallId: id, content: [{ type: 'text', text: output }] }
  return [
    { id: `${id}-call`, role: 'assistant', content: [call] },
    { id: `${id}-result`, role: 'user', content: [result] },
  ]
}

function requestOf(steps: readonly Step[]): Request {
  const instruction = { id: 'instruction', role: 'user', content: [{ type: 'text', text: 'Summarize the above.' }] }
  const messages = [...steps.flatMap(messagesOf), instruction]
  // Parsed, as from a session log: no two results then share a string.
  return JSON.parse(JSON.stringify({ provider: 'local', model: 'stub', purpose: 'compaction', messages })) as Request
}

/** The outputs of real commands in turn, up to `chars` characters. */
export function historyOf(captures: readonly Step[], chars: number): Request {
  const steps: Step[] = []
  for (let left = chars; left > 0;) {
    const { command, output } = pick(captures, steps.length)
    const inline = output.slice(0, Math.min(left, MAX_INLINE_CHARS))
    steps.push({ command, output: inline })
    left -= inline.length
  }
  return requestOf(steps)
}

const name = (number: number): string =>
  number.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'.charAt(Number(digit)))

/** The pieces of one huge result, each chosen to strain a rule of the condenser. */
export const HARD_RESULTS: Record<string, (index: number) => string> = {
  'one line without spaces': () => 'x',
  'combining marks': () => '\u0301',
  'unfinished escape codes': () => '\x1b]8;;\x1b[1;',
  'distinct errors': (index) => `error: ${name(index)} is not declared in this scope or in any other\n`,
  'paths in one folder': (index) => `packages/server/src/generated/${name(index)}.ts\n`,
}

export function oneResultOf(piece: (index: number) => string, chars: number): Request {
  const output = times(Math.ceil(chars / piece(0).length), piece).join('')
  return requestOf([{ command: 'cat huge', output: output.slice(0, chars) }])
}
