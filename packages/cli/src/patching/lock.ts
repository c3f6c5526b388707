/**
 * Lets one run at a time change an install. Each run puts down a ticket of its own and goes ahead only if it sees no
 * other, so the ticket of a killed run can be cleared at once, and without a race.
 */
import { rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { codeOf } from '../errors.ts'
import { namesIn } from '../install/packages.ts'
import { whyUnwritable } from './writable.ts'

const PREFIX = '.dsh-tool-choice-lock-'
/** Longer than any run. An older ticket's process id now belongs to another program. */
const TICKET_LIFETIME_MS = 60_000

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return codeOf(error) === 'EPERM'
  }
}

function otherRuns(dir: string): number[] {
  const pids = namesIn(dir).flatMap((name) => (name.startsWith(PREFIX) ? Number(name.slice(PREFIX.length)) : []))
  return pids.filter((pid) => {
    if (pid === process.pid) return false
    const ticket = join(dir, PREFIX + pid)
    const stats = statSync(ticket, { throwIfNoEntry: false })
    if (!stats) return false
    if (isRunning(pid) && Math.abs(Date.now() - stats.mtimeMs) < TICKET_LIFETIME_MS) return true
    rmSync(ticket, { force: true })
    return false
  })
}

/** Where `dir` cannot be written to there is no lock, and `work` will be refused any change. */
export async function withLock<T>(dir: string, work: () => T | Promise<T>): Promise<T> {
  if (whyUnwritable(dir)) return work()
  const ticket = join(dir, PREFIX + process.pid)
  for (let attempt = 1; ; attempt++) {
    try {
      writeFileSync(ticket, '')
      const others = otherRuns(dir)
      if (others.length === 0) return await work()
      if (attempt === 20) console.error(`Waiting for process ${others.join(', ')}, which is changing this install.`)
    } finally {
      rmSync(ticket, { force: true })
    }
    await setTimeout(50 + Math.random() * 100)
  }
}
