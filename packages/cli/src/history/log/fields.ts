/** Reads parsed JSON whose shape is not guaranteed: a log may be damaged, or come from a later dsh. */

export type Fields = Readonly<Record<string, unknown>>

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

export function asFields(value: unknown): Fields {
  return isFields(value) ? value : {}
}

export function asList(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : []
}

export function asText(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined
}

export function asNumber(value: unknown): number | undefined {
  return Number.isFinite(value) ? (value as number) : undefined
}

/** Epoch milliseconds as ISO 8601. */
export function asTime(value: unknown): string | undefined {
  return new Date(asNumber(value) ?? NaN).toJSON() ?? undefined
}
