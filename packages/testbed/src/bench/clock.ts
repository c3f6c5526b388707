/** In milliseconds, and blind to time spent waiting for a core. */
export function cpuClock(): number {
  const { user, system } = process.threadCpuUsage()
  return (user + system) / 1000
}
