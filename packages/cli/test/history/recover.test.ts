import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { CALL, cli, Log, recover, save, scratchFolder, SUMMARY, text, withRecord } from './support.ts'

const conversation = () =>
  new Log()
    .user('Fix the build.\r\n\tPlease.')
    .user('The sandbox is on.', { kind: 'plugin', plugin: 'sandbox' })
    .assistant({ type: 'reasoning', text: 'Read it first.' }, text('Looking.'), CALL)
    .result('before\n```\ninside\n```')

it('prints the replaced messages as Markdown, and no others', async () => {
  const log = conversation().user('Still in view.').compact('one', { count: 4 }).user('Later.')
  expect(await recover('one', save(log))).toMatchInlineSnapshot(`
    "# Recovered history

    A checkpoint replaced the conversation below. It is what already happened, to use as background.

    - Compaction: one
    - Time: 2026-01-31T00:00:03.000Z
    - Project: /app

    ## User

    Fix the build.
    	Please.

    ## Context from sandbox

    The sandbox is on.

    ## Assistant

    Reasoning:

    \`\`\`
    Read it first.
    \`\`\`

    Looking.

    Called \`read\` (call-1):

    \`\`\`
    {"file_path":"a.txt"}
    \`\`\`

    ## Tool result (call-1)

    \`\`\`\`
    before
    \`\`\`
    inside
    \`\`\`
    \`\`\`\`
    "
  `)
})

it('prints a whole session, the messages in view too', async () => {
  const log = new Log({ id: 'session-0a1b2c3d-0000' }).user('<first>').compact('one').user('<second>')
  for (const id of ['session-0a1b', '0A1B2C3D']) {
    expect((await recover(id, save(log))).match(/<\w+>/g)).toEqual(['<first>', '<second>'])
  }
})

it("prints neither a record nor what was restored as the user's", async () => {
  const log = new Log()
    .user('Mine.')
    .compact('one', { saved: withRecord(SUMMARY) })
    .restore()
    .compact('two')
  const whole = await recover('two', save(log))
  expect(whole.slice(whole.indexOf('\n## '))).toBe('\n## User\n\nMine.\n')

  const damaged = await recover('two', save(log.lines().with(1, 'damaged\n').join('')))
  expect(damaged).toMatch(/## Earlier checkpoint[^]*Rename the parser\.[^]*## Context from dsh-tool-choice/)
  expect(damaged).not.toContain('## User')
})

it('fences a message that could pass for a heading or swallow the next', async () => {
  const output = await recover('one', save(new Log().user('Hi\n## Assistant\n```').compact('one')))
  expect(output).toContain('## User\n\n````\nHi\n## Assistant\n```\n````\n')
})

it.each(['tool/code-dispatch', 'tool/ptc-dispatch'])("prints a program's calls from %s", async (type) => {
  const call = { rootCallId: 'call-1', name: 'read', arguments: { file_path: 'a.txt' }, content: [text('inner')] }
  const output = await recover('one', save(new Log().assistant(CALL).add(type, call).result('outer').compact('one')))
  expect(output).toMatch(/## Call made by the code of call-1[^]*inner[^]*outer/)
})

it('gives exactly the originals, however checkpoints and pruning nest', async () => {
  const folder = scratchFolder()
  const step = fc.tuple(fc.constantFrom('user', 'result', 'result', 'prune', 'compact'), fc.nat(), fc.nat())
  const property = fc.asyncProperty(fc.array(step, { maxLength: 40, size: 'max' }), async (steps) => {
    const log = new Log().user('<start>')
    // What each visible message stands for.
    const visible = [['<start>']]
    const expected = new Map()
    for (const [index, [action, a, b]] of steps.entries()) {
      const from = a % visible.length
      const count = 1 + (b % (visible.length - from))
      if (action === 'compact') {
        log.compact(`id-${index}`, { from, count, saved: '<summary>' })
        visible.splice(from, count, visible.slice(from, from + count).flat())
        expected.set(`id-${index}`, visible[from])
      } else if (action !== 'prune') {
        log[action](`<${index}>`)
        visible.push([`<${index}>`])
      } else if (log.events[log.surface[from]].type === 'tool/result') log.prune(from, '<pruned>')
    }
    const file = save(log, 'session.jsonl', folder)
    for (const [id, originals] of expected) expect((await recover(id, file)).match(/<\w+>/g)).toEqual(originals)
  })
  await fc.assert(property, { seed: 3, numRuns: 40 })
})

it('follows a chain of checkpoints deeper than the call stack', async () => {
  const log = new Log().user('The very first words.')
  for (let index = 0; index < 12_000; index++) log.compact(`id-${index}`, { saved: 'junk' })
  expect(await recover('id-11999', save(log))).toContain('The very first words.')
})

it('marks a gap, and falls back on the shorter copies of what is lost', async () => {
  const log = new Log().user('Intact.').result('whole result').result('other result').prune(1, 'pruned result')
  log.prune(2, 'pruned other').compact('one', { saved: 'first summary' }).compact('two', { saved: 'junk' })
  const file = save(log.lines().with(2, 'damaged\n').join(''))
  const { stdout, stderr } = await cli(['recover', 'two', file])
  expect(stdout).toMatch(/Intact[^]*## Gap[^]*other result[^]*pruned result[^]*Earlier checkpoint[^]*first summary/)
  expect(stdout).not.toMatch(/pruned other|junk/)
  expect(stderr.split(file)).toHaveLength(2)
})

it("keeps a plugin's edit of a message beside the original", async () => {
  const log = new Log()
    .user('Use tabs.')
    .replace('user/message', { content: [text('Use spaces.')], source: { kind: 'user' } }, 0, 1)
  const output = await recover('one', save(log.compact('one')))
  expect(output).toMatch(/Use tabs[^]*## User, in place of earlier messages\n\nUse spaces/)
})

it('carries images, unknown blocks and the shapes of later formats along', async () => {
  const log = new Log({ version: 4 })
  log.assistant({ type: 'image', attachment: { name: 'plot.png' } }, { type: 'chart', points: [7] })
  log.append('developer/message', { message: { source: { kind: 'plugin:coach' }, content: [text('Slow down.')] } })
  log.append('tool/result', { message: { role: 'tool', toolCallId: 'call-9', content: [text('flat')], isError: true } })
  log.compact('one', { shadowedSeqs: undefined })
  log.events.at(-2).surfaceOp = { op: 'replace', startSeq: 0, endSeq: 2 }
  const output = await recover('one', save(log))
  expect(output).toMatch(/\[image: plot.png\][^]*"points":\[7\][^]*\(call-9\)\n\nThe call failed:\n\n```\nflat/)
  expect(output).toContain('## Context from coach\n\nSlow down.')
})

describe('the id', () => {
  const log = new Log().user('first').compact('ab1').user('second').compact('ab12').fail('cd', 'no').start('ef')

  it('may be a unique prefix, in any case', async () => {
    expect(await recover('A', save(new Log().user('first').compact('ab1')))).toContain('Compaction: ab1')
  })

  it('prefers an exact match', async () => {
    expect(await recover('ab1', save(log))).not.toContain('second')
  })

  it('is not made ambiguous by a copy, and finds the copy that is whole', async () => {
    const [torn, whole] = [new Log().user('first').start('ab1'), new Log().user('first').compact('ab1')]
    expect(await recover('a', save(torn), save(whole), save(whole))).toContain('first')
  })

  it.each([
    ['ab', '"ab" is ambiguous. Give more of the id: ab1, ab12'],
    ['zz', 'No compaction\'s id starts with "zz"'],
    ['', 'The id is empty'],
    ['c', 'Compaction cd failed and replaced nothing'],
    ['e', 'holds no checkpoint for compaction ef'],
  ])('"%s" is refused', async (id, message) => {
    await expect(recover(id, save(log))).rejects.toThrow(message)
  })
})
