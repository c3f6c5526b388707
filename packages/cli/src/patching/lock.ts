/** Lets one run at a time change an install. */
import { join } from 'node:path'
import { lock } from 'proper-lockfile'
import { codeOf, UserError } from '../errors.ts'
import { whyUnwritable } from './writable.ts'

/** A run renews its lock while it lives, so the lock of a killed run holds the next one up for this long. */
const STALE_MS = 5000
/** About a minute, which is longer than any run. */
const RETRIES = { retries: 300, factor: 1, minTimeout: 200 }

/** Where `dir` cannot be written to there is no lock, and `work` will be refused any change. */
export async function withLock<T>(dir: string, work: () => Promise<T>): Promise<T> {
  if (whyUnwritable(dir)) return work()
  const options = { lockfilePath: join(dir, '.dsh-tool-choice-lock'), stale: STALE_MS, retries: RETRIES }
  const release = await lock(dir, options).catch((error: unknown) => {
    if (codeOf(error) !== 'ELOCKED') throw error
    throw new UserError(`Another run is changing ${dir}. Nothing was changed. Run this again when it has ended.`)
  })
  return work().finally(release)
}
