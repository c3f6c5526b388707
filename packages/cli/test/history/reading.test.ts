import { createHash } from 'node:crypto'
import { appendFileSync, symlinkSync, truncateSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import * as fc from 'fast-check'
import { afterEach, describe, expect, it, vi } from 'vitest'
import { LineSplitter, MAX_EVENT_MIB } from '../../src/history/log/lines.ts'
import { MAX_LOG_LINES, MAX_LOG_MIB } from '../../src/history/log/unpack.ts'
import { audit, cli, frame, Log, recover, save, scratchFolder } from './support.ts'

const twoCompactions = (header = {}) => new Log(header).user('früh 早').compact('one').user('later').compact('two')
const noise = (bytes) => createHash('shake256', { outputLength: bytes }).digest('base64')

afterEach(() => vi.unstubAllEnvs())

describe('encodings', () => {
  const log = twoCompactions()
  it.each([
    ['plain', log.plain()],
    ['a zstd frame for each event', Buffer.concat(log.frames())],
    ['one zstd frame', frame(log.plain())],
    [
      'frames that cut events in two',
      Buffer.concat(
        log
          .plain()
          .match(/[^]{1,77}/g)
          .map(frame),
      ),
    ],
    ['CRLF, blank lines and a byte order mark', `\uFEFF${log.plain().replaceAll('\n', '\r\n\r\n')}`],
    ['no last line end', log.plain().trimEnd()],
  ])('reads %s, whatever the name', async (_, content) => {
    const file = save(content, 'copy.txt')
    expect(await audit(file)).toMatchObject({ ids: ['one', 'two'], warnings: [] })
    expect(await recover('two', file)).toContain('früh 早')
  })

  it.each([
    ['compresses badly', noise(600_000)],
    ['expands greatly', 'x'.repeat(3_000_000)],
  ])('reads a frame that %s, and the frames after it', async (_, output) => {
    const file = save(Buffer.concat(new Log().result(output).compact('one').frames()))
    expect((await recover('one', file)).includes(output)).toBe(true)
  })

  it('splits lines alike however the bytes are chunked', async () => {
    const lines = fc.array(fc.string({ unit: 'grapheme' }).filter((line) => !line.includes('\n')))
    const property = fc.property(lines, fc.integer({ min: 1, max: 40 }), (expected, size) => {
      const bytes = Buffer.from(expected.map((line) => `${line}\n`).join(''))
      const splitter = new LineSplitter()
      const actual = []
      for (let at = 0; at < bytes.length; at += size) actual.push(...splitter.push(bytes.subarray(at, at + size)))
      expect(actual).toEqual(expected)
    })
    await fc.assert(property, { seed: 1 })
  })
})

describe('damage', () => {
  it.each(['frames', 'lines'])('warns once and keeps the rest, wherever the last of its %s is torn', async (form) => {
    const pieces = twoCompactions()
      [form]()
      .map((piece) => Buffer.from(piece))
    const whole = Buffer.concat(pieces)
    const folder = scratchFolder()
    for (let missing = 2; missing < pieces.at(-1).length; missing++) {
      const file = save(whole.subarray(0, -missing), 'session.jsonl', folder)
      const { ids, warnings, stderr } = await audit(file)
      expect(ids).toEqual(['one', 'two'])
      expect(warnings).toEqual([{ file, message: expect.stringContaining('the end is torn') }])
      expect(stderr).toContain(`warning: ${file}: `)
    }
  })

  it('reads the whole events at the start of a torn frame', async () => {
    const bytes = frame(twoCompactions().result(noise(400_000)).plain())
    const { ids, stderr } = await audit(save(bytes.subarray(0, -100_000)))
    expect(ids).toEqual(['one', 'two'])
    expect(stderr).toContain('the end is torn')
  })

  it('goes on after a frame, whichever of its bytes is damaged', async () => {
    const folder = scratchFolder()
    const frames = twoCompactions().frames()
    for (let index = 0; index < frames[1].length; index++) {
      const damaged = frames[1].map((byte, at) => (at === index ? byte ^ 0xff : byte))
      const file = save(Buffer.concat(frames.with(1, damaged)), 'session.jsonl.zstd', folder)
      const { ids, stderr } = await audit(file)
      expect(ids).toEqual(['one', 'two'])
      expect(stderr).toContain(`${file}: skipped damaged zstd data (byte ${frames[0].length})`)
    }
  })

  it('goes on after a large frame that is damaged', async () => {
    const frames = new Log().result(noise(900_000)).compact('one').frames()
    frames[1].fill(7, 200_000, 200_100)
    const { ids, stderr } = await audit(save(Buffer.concat(frames)))
    expect(ids).toEqual(['one'])
    expect(stderr).toContain('skipped damaged zstd data')
  })

  it('reads a log whose header is lost', async () => {
    const frames = twoCompactions().frames()
    frames[0].fill(0)
    const { ids, stderr } = await audit(save(Buffer.concat(frames), 'session.jsonl.zstd'))
    expect(ids).toEqual(['one', 'two'])
    expect(stderr).toContain('does not start with a dsh session header')
  })

  it('gives one warning for many bad lines', async () => {
    const lines = twoCompactions().lines().toSpliced(2, 0, '{"type":\n', 'null\n', '[1]\n')
    const { ids, warnings } = await audit(save(lines.join('')))
    expect(ids).toEqual(['one', 'two'])
    expect(warnings.map(({ message }) => message)).toEqual(['skipped a line that is not an event (line 3 and 2 more)'])
  })

  it('accepts an event at the size limit and refuses one a byte over it', async () => {
    const room = MAX_EVENT_MIB * 2 ** 20 - (new Log().user('').lines()[1].length - 1)
    const logOf = (length) => save(frame(new Log().user('x'.repeat(length)).compact('one').plain()))
    expect(await audit(logOf(room))).toMatchObject({ ids: ['one'], warnings: [] })
    expect(await audit(logOf(room + 1))).toMatchObject({
      ids: ['one'],
      warnings: [{ message: 'refused an event over the limit of 8 MiB (line 2)' }],
    })
  })

  it.each([0, 1, 2, 3, 4])('knows format %i', async (version) => {
    expect(await audit(save(twoCompactions({ version })))).toMatchObject({ ids: ['one', 'two'], warnings: [] })
  })

  it('fails when some events have no seq, but not for packed chunks', async () => {
    const lines = twoCompactions().lines()
    const packed = await audit(save(lines.toSpliced(2, 0, '{"type":"text-chunks","seq0":1}\n').join('')))
    expect(packed).toMatchObject({ warnings: [], exitCode: 0 })
    const file = save(
      lines.map((line) => (line.includes('ompaction') ? line.replace(/"seq":\d+,/, '') : line)).join(''),
    )
    expect(await cli(['audit', file])).toEqual({
      stdout: expect.stringContaining('Not everything could be read'),
      stderr: expect.stringContaining(`${file}: skipped a line that has no \`seq\``),
      exitCode: 1,
    })
  })

  it('warns of an unknown format version, and reads what it can', async () => {
    const file = save(twoCompactions({ version: 99 }))
    const { ids, stderr } = await audit(file, save(new Log().user('hi').compact('three')))
    expect(ids).toEqual(['one', 'two', 'three'])
    expect(stderr).toContain(`${file}: unknown format version 99`)
  })

  it('reads a log that grows meanwhile', async () => {
    const file = save(twoCompactions())
    let isDone = false
    const result = audit(file).finally(() => (isDone = true))
    for (let seq = 100; ; seq++) {
      await setImmediate()
      if (isDone) break
      appendFileSync(file, `{"type":"more","seq":${seq}}\n`)
    }
    expect((await result).ids).toEqual(['one', 'two'])
  })

  it.each(['turn/start', 'compaction/start'])('raises no alarm for a log that ends with %s', async (type) => {
    const file = save(twoCompactions().add(type, { turn: 2, compactionId: 'three' }))
    expect(await cli(['audit', file])).toEqual({
      stdout: expect.not.stringContaining('Not everything'),
      stderr: '',
      exitCode: 0,
    })
  })

  it('survives any value in any field', async () => {
    const folder = scratchFolder()
    const log = new Log()
      .turn()
      .add('goal/change', { operation: 'create', goal: { objective: 'g', phase: 'active' } })
      .user('a')
      .result('b')
      .call('write', { file_path: 'f' })
      .add('tool/ptc-dispatch', { rootCallId: 'r', subCallId: 's', name: 'n', content: [] })
      .prune(1, 'c')
      .fail('x', 'e')
      .compact('two', { saved: 'Junk.', usage: { inputTokens: 1 } })
    const slotsIn = (value) =>
      Object.keys(value).flatMap((key) => [
        [value, key],
        ...(typeof value[key] === 'object' ? slotsIn(value[key]) : []),
      ])
    const values = [1e300, 'text', [null], { toString: 1 }]
    // One log holds a copy of the session for each field, with that field changed.
    for (const value of values) {
      const lines = slotsIn(log.events).flatMap((_, index) => {
        const events = structuredClone(log.events)
        const [holder, key] = slotsIn(events)[index]
        holder[key] = value
        return events
      })
      const content = [log.header, ...lines].map((line) => `${JSON.stringify(line)}\n`).join('')
      const file = save(content, 'session.jsonl', folder)
      expect((await cli(['audit', '--all', file])).stdout).toContain('compactions in 1 session')
      for (const args of [['two'], ['session-1'], ['session-1', '--brief']]) {
        expect(await recover(...args, file)).toContain('# Recovered history')
      }
    }
  })
})

describe('a session over the limit', () => {
  it('is refused although no event begins it', async () => {
    const file = save(frame('\n'.repeat(20 * MAX_LOG_LINES)))
    expect((await audit(file, save(twoCompactions()))).stderr).toContain(`${MAX_LOG_MIB} MiB`)
  })

  const start = new Log({ id: 'session-large' }).user('hi').compact('hidden').plain()
  const unpacksToMore = () =>
    save(Buffer.concat([frame(start), ...Array(MAX_LOG_MIB / 8).fill(frame(Buffer.alloc(2 ** 23)))]))
  const hasMoreLines = () => save(frame(start + 'x\n'.repeat(MAX_LOG_LINES)))
  const isLarger = () => {
    const file = save(start)
    truncateSync(file, MAX_LOG_MIB * 2 ** 20 + 1)
    return file
  }

  it.each([unpacksToMore, hasMoreLines, isLarger])('is refused, and the others are read (%#)', async (large) => {
    const [file, other] = [large(), save(twoCompactions())]
    expect(await audit(file, other)).toMatchObject({
      ids: ['one', 'two'],
      warnings: [{ file, message: expect.stringContaining(`${MAX_LOG_MIB} MiB`) }],
      exitCode: 1,
    })
    await expect(recover('session-large', file, other)).rejects.toThrow(`${MAX_LOG_MIB} MiB`)
    expect(await recover('two', file, other)).toContain('früh')
  })
})

describe('finding logs', () => {
  it('reads $DSH_HOME by default, the oldest session first', async () => {
    const home = scratchFolder()
    save(new Log({ createdAt: 2 }).user('a').compact('new'), 'sessions/--a--/s/session.jsonl', home)
    save(frame(new Log().user('a').compact('old').plain()), 'sessions/--b--/s/session.jsonl.zstd', home)
    vi.stubEnv('DSH_HOME', home)
    expect((await audit()).ids).toEqual(['old', 'new'])
  })

  it('says where it looked when there are no sessions yet', async () => {
    const home = scratchFolder()
    vi.stubEnv('DSH_HOME', home)
    expect(await audit()).toMatchObject({ ids: [], stderr: expect.stringContaining(join(home, 'sessions')) })
  })

  it("reads only a session's newest generation", async () => {
    const folder = scratchFolder()
    save(new Log().user('a').compact('one'), 'session.jsonl', folder)
    save(twoCompactions({ version: 3 }), 'session.v3.jsonl', folder)
    expect((await audit(folder)).ids).toEqual(['one', 'two'])
  })

  it('reads a log once, however it is reached', async () => {
    const file = save(twoCompactions())
    symlinkSync(dirname(file), join(dirname(file), 'loop'))
    symlinkSync('knot', join(dirname(file), 'knot'))
    expect((await audit(dirname(file), file)).ids).toEqual(['one', 'two'])
  })

  it('skips a file that is no log, and refuses when there is nothing else', async () => {
    const others = [
      '',
      'Dear diary\n'.repeat(200),
      '{"type":"note"}\n',
      '{"type":"click","seq":1,"data":{}}\n',
      '{"type":"session","version":3,"id":"a"}\n',
      '{"type":"session","version":3,"id":"a","cwd":"/app"}\n{"type":"compaction","id":"b"}\n',
      twoCompactions()
        .plain()
        .replace(/"seq":\d+,/g, ''),
      gzipSync(twoCompactions().plain()),
    ]
    for (const content of others) {
      const file = save(content)
      const { ids, stderr, exitCode } = await audit(file, save(twoCompactions()))
      expect({ ids, exitCode }).toEqual({ ids: ['one', 'two'], exitCode: 1 })
      expect(stderr).toContain(`${file}: skipped, as no dsh session can be read from it`)
      await expect(audit(file)).rejects.toThrow('Found no dsh session log')
    }
  })

  it('fails when the only file in $DSH_HOME is no log, but not for a session that has not begun', async () => {
    const home = scratchFolder()
    vi.stubEnv('DSH_HOME', home)
    save('Dear diary', 'sessions/--a--/s/session.jsonl', home)
    expect((await audit()).exitCode).toBe(1)
    save(new Log(), 'sessions/--a--/s/session.jsonl', home)
    expect(await audit()).toMatchObject({ exitCode: 0, stderr: '' })
  })

  it('refuses a path that does not exist', async () => {
    await expect(audit(join(scratchFolder(), 'typo'))).rejects.toThrow(/typo does not exist/)
  })
})

it('shows progress on a terminal only, and erases it', async () => {
  const file = save(twoCompactions())
  const { stderr } = await cli(['audit', file], { isTTY: true })
  expect(stderr).toContain('Reading logs: 0% of')
  expect(stderr.endsWith('\r\x1b[K')).toBe(true)
  expect((await cli(['audit', file])).stderr).toBe('')
})
