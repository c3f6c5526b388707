/**
 * Loaded into a measured process. As that exits, it writes its CPU time and peak memory to the file in `USAGE_FILE`.
 * Plain JavaScript, because loading TypeScript would add to the CLI's figures.
 */
import { existsSync, readFileSync, writeFileSync } from 'node:fs'

const LINUX_STATUS = '/proc/self/status'
let start = { user: 0, system: 0 }

/** Leaves out the CPU time so far. */
export function startClock() {
  start = process.cpuUsage()
}

function peakKiB() {
  if (!existsSync(LINUX_STATUS)) return process.resourceUsage().maxRSS
  // On Linux `maxRSS` starts at the parent's size.
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(LINUX_STATUS, 'utf8'))?.[1])
}

process.on('exit', () => {
  const { user, system } = process.cpuUsage(start)
  const usage = { cpuMs: (user + system) / 1000, peakMegabytes: (peakKiB() * 1024) / 1e6 }
  writeFileSync(String(process.env.USAGE_FILE), JSON.stringify(usage))
})
