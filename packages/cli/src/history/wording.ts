/** Small pieces of what both commands print. */

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString('en-US')} ${count === 1 ? one : many}`
}

/** To the minute. Swedish dates are written as 2026-01-31 14:05. */
export function localTime(time: string | null): string {
  return time === null ? '-' : new Date(time).toLocaleString('sv-SE', { dateStyle: 'short', timeStyle: 'short' })
}
