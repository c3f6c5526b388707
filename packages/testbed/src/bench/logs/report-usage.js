/** Preloaded into the measured process: writes its CPU time and peak memory to descriptor 3 as it exits. */
import { existsSync, readFileSync, writeSync } from 'node:fs'

const LINUX_STATUS = '/proc/self/status'

process.on('exit', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage()
  // On Linux `maxRSS` starts at the parent's size.
  const peakKiB = existsSync(LINUX_STATUS) ? /VmHWM:\s*(\d+)/.exec(readFileSync(LINUX_STATUS, 'utf8'))?.[1] : maxRSS
  writeSync(3, JSON.stringify({ cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, peakBytes: Number(peakKiB) * 1024 }))
})
