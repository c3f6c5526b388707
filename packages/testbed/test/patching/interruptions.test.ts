/** A full disk and a kill at every step of a change, and runs that meet. `commands.test.ts` has a real kill. */
import { mkdirSync, readdirSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { expect, test, vi } from 'vitest'
import { withLock } from '../../../cli/src/patching/lock.ts'
import { codeIn, PACKAGES, snapshot } from '../install/support.ts'
import { smallInstall } from './support.ts'

const disk = vi.hoisted(() => ({ step: 0, fails: (_step: number) => false }))
vi.mock('node:fs', async (importOriginal) => {
  const fs = await importOriginal()
  const faulty = ['writeFileSync', 'renameSync', 'unlinkSync', 'rmdirSync'].map((name) => {
    const write = (...args) => {
      if (disk.fails(++disk.step)) throw new Error('ENOSPC: no space left on device')
      return fs[name](...args)
    }
    return [name, write]
  })
  return { ...fs, ...Object.fromEntries(faulty) }
})

/** Resolves to the run's error, if any. */
function withFault(fails: (step: number) => boolean, run: () => Promise<string>) {
  Object.assign(disk, { step: 0, fails })
  return run()
    .then(() => undefined)
    .catch((error) => error)
    .finally(() => (disk.fails = () => false))
}

test.each([
  ['patch', 'unpatch'],
  ['unpatch', 'patch'],
])('the next run finishes after %s was killed at any step', async (command, opposite) => {
  const install = await smallInstall()
  const { modules, stock, patched } = install
  let killedAt = 1
  for (; ; killedAt++) {
    await install[opposite]()
    // A killed process writes nothing more, not even to roll back.
    if (!(await withFault((step) => step >= killedAt, install[command]))) break
    for (const [path, hash] of Object.entries(codeIn(modules))) expect([stock[path], patched[path]]).toContain(hash)

    await install[command]()
    if (command === 'patch') expect(codeIn(modules)).toEqual(patched)
    else expect(snapshot(modules)).toEqual(stock)
  }
  expect(killedAt).toBeGreaterThan(PACKAGES.length * 2)
})

test('a write that fails at any step is rolled back', async () => {
  const { modules, stock, patch } = await smallInstall()
  let failedAt = 1
  for (let error; (error = await withFault((step) => step === failedAt, patch)); failedAt++) {
    expect(error.message).toMatch(/no space left on device\. Nothing was changed/)
    expect(snapshot(modules)).toEqual(stock)
  }
  expect(failedAt).toBeGreaterThan(PACKAGES.length * 2)
})

test('runs take turns, even after one that failed, and an abandoned lock is cleared', async () => {
  const dir = (await smallInstall()).file('dsh')
  mkdirSync(join(dir, '.dsh-tool-choice-lock'))
  utimesSync(join(dir, '.dsh-tool-choice-lock'), 0, 0)
  await expect(withLock(dir, () => Promise.reject(new Error('refused')))).rejects.toThrow('refused')

  const events: string[] = []
  const work = async () => {
    events.push('start')
    await setTimeout(300)
    events.push('end')
  }
  await Promise.all([withLock(dir, work), withLock(dir, work)])
  expect(events).toEqual(['start', 'end', 'start', 'end'])
  expect(readdirSync(dir)).toEqual(['package.json'])
})
