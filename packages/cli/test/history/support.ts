/** Builds logs in dsh's format, for what real dsh cannot be made to write on demand, and runs the commands on them. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { Writable } from 'node:stream'
import { constants, zstdCompressSync } from 'node:zlib'
import { Command } from 'commander'
import { onTestFinished } from 'vitest'
import { writeRecord } from '../../../shim/src/checkpoint/budget.ts'
import { factsOf } from '../../../shim/src/checkpoint/facts.ts'
import { registerHistoryCommands } from '../../src/history/commands.ts'
import { Terminal } from '../../src/history/terminal.ts'

export const SUMMARY = [
  '## Primary Request and Intent\n- Rename the parser module and keep its tests green.',
  '## Key Technical Concepts\n- TypeScript, vitest',
  '## Files and Code\n- src/parse.ts: holds the parser.',
  '## Errors and Fixes\n- (none)',
  '## Pending Jobs\n- Update the imports.',
  '## Current Work\n- Moving the file.',
  '## Next Step\n- Run the tests.',
  '## Critical Context\n- The public API must not change.',
].join('\n\n')

export const text = (value) => ({ type: 'text', text: value })
export const CALL = { type: 'tool-call', id: 'call-1', name: 'read', arguments: '{"file_path":"a.txt"}' }

export const withRecord = (summary) =>
  `${summary}\n\n${writeRecord(factsOf([{ kind: 'user', text: 'Rename the parser.', attachments: [] }]), { bytes: 4000 })}`
export const MODEL_FREE = withRecord('No model wrote this checkpoint, because none answered.')
export const MARKUP = '<tool_call>\n{"name": "read", "arguments": {}}\n</tool_call>'

export const RESTORE = 'Compaction lost part of this conversation. It is given back here.'

export class Log {
  events = []
  /** The `seq`s that the model sees. */
  surface = []

  constructor(header = {}) {
    this.header = { type: 'session', version: 0, id: 'session-1', createdAt: 1, cwd: '/app', ...header }
  }

  add(type, data, envelope = {}) {
    const seq = this.events.length
    this.events.push({ type, seq, time: Date.UTC(2026, 0, 31) + seq * 500, data, ...envelope })
    return this
  }

  append(type, data) {
    this.surface.push(this.events.length)
    return this.add(type, data, { surfaceOp: 'append' })
  }

  replace(type, data, from, count) {
    const shadowed = this.surface.splice(from, count, this.events.length)
    return this.add(type, data, { surfaceOp: { op: 'replace', start: shadowed[0], end: shadowed.at(-1) } })
  }

  user(words, source = { kind: 'user' }) {
    return this.append('user/message', { role: 'user', content: [text(words)], source })
  }

  /** What `/compaction restore` adds, and the shim unasked after junk. */
  restore(source = { kind: 'plugin:dsh-tool-choice' }) {
    return this.user(RESTORE, source)
  }

  call(name, input, result = {}) {
    const id = `call-${this.events.length}`
    this.assistant({ type: 'tool-call', id, name, arguments: JSON.stringify(input) })
    return this.append('tool/result', {
      message: { role: 'tool', toolCallId: id, content: [text('Done.')], ...result },
    })
  }

  assistant(...content) {
    return this.append('assistant/message', { message: { role: 'assistant', content } })
  }

  result(output) {
    return this.append('tool/result', toolResult(output))
  }

  prune(position, output) {
    this.add('compaction/prune', { shadowedSeqs: [this.surface[position]] })
    return this.replace('tool/result', toolResult(output), position, 1)
  }

  /** Begins a turn, and ends the one before it for the reason given. */
  turn(reason = { kind: 'completed' }) {
    return this.add('turn/end', { reason }).add('turn/start', {})
  }

  start(compactionId) {
    return this.add('compaction/start', { compactionId, turn: 1 })
  }

  fail(compactionId, error) {
    return this.start(compactionId).add('compaction/end', { compactionId, error })
  }

  compact(compactionId, { saved = SUMMARY, from = 0, count = this.surface.length, tag = true, ...facts } = {}) {
    const summary = [text(saved)]
    const shadowedSeqs = this.surface.slice(from, from + count)
    const call = { rawOutput: summary, llmStreamCall: true, provider: 'local', model: 'stub' }
    this.start(compactionId).add('compaction/summary', { compactionId, summary, shadowedSeqs, ...call, ...facts })
    const content = tag ? [text('<compacted-summary>'), ...summary, text('</compacted-summary>')] : summary
    this.replace('user/message', { content, source: { kind: 'plugin', plugin: 'compact', compactionId } }, from, count)
    return this.add('compaction/end', { compactionId })
  }

  lines() {
    return [this.header, ...this.events].map((event) => `${JSON.stringify(event)}\n`)
  }

  plain() {
    return this.lines().join('')
  }

  frames() {
    return this.lines().map(frame)
  }
}

function toolResult(output) {
  return { message: { content: [{ type: 'tool-result', toolCallId: 'call-1', content: [text(output)] }] } }
}

export function frame(content) {
  return zstdCompressSync(content, { params: { [constants.ZSTD_c_checksumFlag]: 1 } })
}

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'dsh logs-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

export function save(content, name = 'session.jsonl', folder = scratchFolder()) {
  const file = join(folder, name)
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, content instanceof Log ? content.plain() : content)
  return file
}

export async function cli(args, { isTTY = false } = {}) {
  const output = { stdout: '', stderr: '', exitCode: 0 }
  const [stdout, stderr] = ['stdout', 'stderr'].map((name) => {
    const write = (chunk, _, done) => {
      output[name] += chunk
      done()
    }
    return Object.assign(new Writable({ write }), { isTTY })
  })
  const program = new Command().exitOverride().configureOutput({ writeErr() {} })
  registerHistoryCommands(program, new Terminal(stdout, stderr, () => (output.exitCode = 1)))
  await program.parseAsync(args, { from: 'user' })
  return output
}

export async function audit(...paths) {
  const { stdout, ...rest } = await cli(['audit', '--json', ...paths])
  const report = JSON.parse(stdout)
  return { ...report, ...rest, ids: report.compactions.map(({ id }) => id) }
}

export async function recover(...args) {
  return (await cli(['recover', ...args])).stdout
}
