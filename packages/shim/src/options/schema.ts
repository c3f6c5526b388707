/** The options as dsh lists them, in `--dump-config-schema`. */
import { type Config as Options, OPTIONS } from './config.ts'

export type Config = Options

function node(type: string, meta: object, more: object = {}): object {
  return { [Symbol.for('schemastery')]: true, type, meta, ...more }
}

const fields = Object.entries(OPTIONS).map(([key, { description, default: value }]) => [
  key,
  value instanceof Map || value === undefined
    ? node('any', { description })
    : node(typeof value, { description, default: value }),
])

/**
 * A Schemastery description whose validation lets everything through. Schemastery's own would have dsh unload the
 * plugin for a bad value, and its defaults would hide whether a row has options. `apply` does the checking.
 */
export const Config: object = node(
  'object',
  {},
  {
    dict: Object.fromEntries(fields),
    '~standard': { version: 1, vendor: 'dsh-tool-choice', validate: (value: unknown) => ({ value }) },
  },
)
