/** Times, as both commands print them. */

/** Epoch milliseconds as ISO 8601. */
export function isoTime(time: number | undefined): string | null {
  return new Date(time ?? NaN).toJSON()
}

/** To the minute. Swedish dates are written as 2026-01-31 14:05. */
export function localTime(time: string | null): string {
  return time === null ? '-' : new Date(time).toLocaleString('sv-SE', { dateStyle: 'short', timeStyle: 'short' })
}
