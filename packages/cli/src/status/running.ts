/** When the dsh processes that serve a profile started. */
import { existsSync, readFileSync, readlinkSync, realpathSync, statSync } from 'node:fs'
import { uptime } from 'node:os'
import { join } from 'node:path'
import { dshHome } from '../dsh-home.ts'
import { namesIn } from '../install/packages.ts'
import { DESKTOP } from '../setup/profiles.ts'
import type { Profile } from './profiles.ts'

export interface Start {
  /** In milliseconds since the epoch. */
  at: number
  /** Absent where only the time of the last start is known, and not whether that dsh still runs. */
  pid?: number
}

const DSH_PROGRAM = /(?:^|\/)(?:dsh|dsh\/lib\/bin\.js|deepseek-harness-sdk-runtime-[\w-]+)$/
const MS_PER_TICK = 10

/** The profile that a command line boots: `dsh NAME`, `dsh --profile NAME` or `dsh --profile=NAME`. */
function profileBootedBy(words: string[]): string | undefined {
  const program = words.findIndex((word) => DSH_PROGRAM.test(word))
  const args = words.slice(program + 1).flatMap((word) => word.split(/(?<=^--profile)=/))
  if (program < 0 || args[0] === 'plugin') return undefined
  return args[0]?.startsWith('-') ? args[args.indexOf('--profile') + 1] : args[0]
}

function startOf(pid: string, profile: Profile): Start[] {
  const read = (name: string): string => readFileSync(`/proc/${pid}/${name}`, 'utf8')
  try {
    if (profileBootedBy(read('cmdline').split('\0')) !== profile.name) return []
    const DSH_HOME = /(?:^|\0)DSH_HOME=([^\0]*)/.exec(read('environ'))?.[1]
    if (realpathSync(dshHome({ DSH_HOME }, readlinkSync(`/proc/${pid}/cwd`))) !== realpathSync(profile.home)) return []
    // The 22nd field, counted from after the program's name, which may hold spaces.
    const ticks = Number(read('stat').replace(/.*\) /s, '').split(' ')[19])
    return [{ pid: Number(pid), at: Date.now() - uptime() * 1000 + ticks * MS_PER_TICK }]
  } catch {
    // It has ended, or is another user's.
    return []
  }
}

export function startsOf(profile: Profile): Start[] {
  if (process.platform === 'linux' && profile.name !== DESKTOP) {
    return namesIn('/proc').flatMap((name) => (/^\d+$/.test(name) ? startOf(name, profile) : []))
  }
  // dsh rewrites this file at every start.
  const stamp = join(profile.dir, 'cordis.yml')
  return existsSync(stamp) ? [{ at: statSync(stamp).mtimeMs }] : []
}
