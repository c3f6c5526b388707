/** The plugin's options: each is described once, in `OPTIONS`, and read as people really type it. */
import { escapeControls } from '../text/escape.ts'

const STRATEGIES = ['auto', 'cache-first', 'gate'] as const
export type Strategy = (typeof STRATEGIES)[number]

/** What a route can bear: a summary beside a turn's requests, one between turns, or none until dsh asks. */
export type Ahead = boolean | 'between-turns'

/** A per-route map is keyed by `provider/model`, `provider` or `*`; the most specific key wins. */
export interface Config {
  toolResultMaxChars?: number | string
  reroute?: Record<string, string>
  quiet?: boolean
  strategy?: Strategy | Record<string, Strategy>
  banToken?: string | number | Record<string, string | number>
  record?: boolean
  lastResort?: boolean
  recall?: boolean
  summaryWords?: number | string
  ahead?: Ahead | Record<string, Ahead>
}

export interface Settings {
  toolResultMaxChars: number
  /** From `provider/model` to the model at the end of its chain, as typed: perhaps with its provider in front. */
  reroute: ReadonlyMap<string, string>
  quiet: boolean
  strategy: ReadonlyMap<string, Strategy>
  banToken: ReadonlyMap<string, string>
  record: boolean
  lastResort: boolean
  recall: boolean
  /** Undefined leaves the limit to the size of the history. */
  summaryWords: number | undefined
  ahead: ReadonlyMap<string, Ahead>
}

/** Notes what is wrong and the fix. The value at fault is then left out. */
type Complain = (problem: string) => undefined
/** Undefined for a value that it has complained of. */
type Read<Value> = (key: string, value: unknown, complain: Complain) => Value | undefined

export interface Option<Value> {
  description: string
  default: Value
  read: Read<Value>
}

const invalid = (key: string, value: unknown, fix: string): string =>
  `${key} is ${typeof value === 'number' ? value : JSON.stringify(value)}. Set it to ${fix}.`

const isMap = (value: unknown): value is object => typeof value === 'object' && value !== null && !Array.isArray(value)

function readCount(fix: string): Read<number> {
  return (key, value, complain) => {
    const count = typeof value === 'string' && /^\s*\d+\s*$/.test(value) ? Number(value) : value
    return Number.isSafeInteger(count) && Number(count) >= 0 ? Number(count) : complain(invalid(key, value, fix))
  }
}

const wordIn = (value: unknown): string => String(value).trim().toLowerCase().replace(/[_ ]/, '-')

function switchIn(value: unknown): boolean | undefined {
  if (/^(?:true|yes|on|1)$/.test(wordIn(value))) return true
  return /^(?:false|no|off|0)$/.test(wordIn(value)) ? false : undefined
}

const readSwitch: Read<boolean> = (key, value, complain) =>
  switchIn(value) ?? complain(invalid(key, value, 'true or false'))

const readAhead: Read<Ahead> = (key, value, complain) => {
  if (/^between-?turns$/.test(wordIn(value))) return 'between-turns'
  return switchIn(value) ?? complain(invalid(key, value, 'true, between-turns or false'))
}

const readStrategy: Read<Strategy> = (key, value, complain) => {
  const word = wordIn(value)
  return STRATEGIES.find((known) => known === word) ?? complain(invalid(key, value, `one of ${STRATEGIES.join(', ')}`))
}

const readToken: Read<string> = (key, value, complain) => {
  // Without quotes, YAML reads Mistral's [TOOL_CALLS] as a list.
  if (Array.isArray(value) && value.length === 1 && /^[A-Z_]+$/.test(String(value[0]))) return `[${value[0]}]`
  const valid = typeof value === 'string' ? value.trim() !== '' : Number.isSafeInteger(value) && Number(value) >= 0
  return valid ? String(value) : complain(invalid(key, value, "one token's text, such as '<tool_call>', or its id"))
}

function perRoute<Value>(read: Read<Value>): Read<Map<string, Value>> {
  return (key, value, complain) => {
    const values = new Map<string, Value>()
    for (const [route, entry] of Object.entries(isMap(value) ? value : { '*': value })) {
      const parsed = /^(?:\*|[^/*\s]+(?:\/[^*]+)?)$/.test(route)
        ? read(isMap(value) ? `${key}["${route}"]` : key, entry, complain)
        : complain(`the ${key} key "${route}" is no route. Write it as 'provider/model', 'provider' or '*'.`)
      if (parsed !== undefined) values.set(route, parsed)
    }
    return values
  }
}

const readReroute: Read<Map<string, string>> = (key, value, complain) => {
  if (!isMap(value)) return complain(invalid(key, value, "a map, such as { 'provider/model': 'other-model' }"))
  const hops = new Map<string, string>()
  for (const [route, model] of Object.entries(value)) {
    if (!/^[^/\s]+\/\S/.test(route)) complain(`the reroute key "${route}" is no route. Write it as 'provider/model'.`)
    else if (typeof model === 'string' && model.trim()) hops.set(route, model.trim())
    else complain(invalid(`reroute["${route}"]`, model, 'a model id of that provider'))
  }
  const ends = new Map<string, string>()
  for (const start of hops.keys()) {
    // A model id may hold slashes; a provider's name does not.
    const prefix = start.slice(0, start.indexOf('/') + 1)
    const path = [start]
    for (let model = hops.get(start); model !== undefined; model = hops.get(path.at(-1) ?? '')) {
      const route = model.startsWith(prefix) && hops.has(model) ? model : prefix + model
      ends.set(start, model)
      if (path.includes(route)) {
        complain(`reroute has a cycle: ${[...path, route].join(' -> ')}. Remove one of its entries.`)
        ends.delete(start)
        break
      }
      path.push(route)
    }
  }
  return ends
}

export const OPTIONS: { [Key in keyof Settings]: Option<Settings[Key]> } = {
  toolResultMaxChars: {
    description: 'The most characters of one tool result in a gated request; 0 for no cap.',
    default: 0,
    read: readCount('a whole number of characters, such as 2000, or to 0 for no cap'),
  },
  reroute: {
    description: 'From provider/model to another model that writes its summaries.',
    default: new Map(),
    read: readReroute,
  },
  quiet: { description: 'Print nothing for a compaction that succeeds.', default: false, read: readSwitch },
  strategy: {
    description: `The first request, for all routes or by route: ${STRATEGIES.join(', ')}.`,
    default: new Map(),
    read: perRoute(readStrategy),
  },
  banToken: {
    description: 'The one token that opens a tool call, for all routes or by route. Needs the patches.',
    default: new Map(),
    read: perRoute(readToken),
  },
  record: {
    description: "End each checkpoint with the user's decisions and the working state.",
    default: true,
    read: readSwitch,
  },
  lastResort: {
    description: 'Build a checkpoint without a model when the task would otherwise end.',
    default: true,
    read: readSwitch,
  },
  recall: {
    description: 'Give the model the recall_history tool, which searches what compaction hid.',
    default: true,
    read: readSwitch,
  },
  summaryWords: {
    description:
      'The most words that a summary is asked to have; 0 for no limit. By default 700, or none for a huge history.',
    default: undefined,
    read: readCount('a whole number of words, such as 700, or to 0 for no limit'),
  },
  ahead: {
    description: 'Write summaries before dsh asks, for all routes or by route: true, between-turns, false.',
    default: new Map(),
    read: perRoute(readAhead),
  },
}

/** Whether `edits` letters added, dropped or changed make one word of the other. */
function isWithin(edits: number, a: string, b: string): boolean {
  if (a === '' || b === '') return a.length + b.length <= edits
  const [restA, restB] = [a.slice(1), b.slice(1)]
  if (a[0] === b[0]) return isWithin(edits, restA, restB)
  return (
    edits > 0 && (isWithin(edits - 1, restA, restB) || isWithin(edits - 1, restA, b) || isWithin(edits - 1, a, restB))
  )
}

function unknownOption(key: string): string {
  const keys = Object.keys(OPTIONS)
  const typed = key.toLowerCase().replace(/[^a-z]/g, '')
  const isMeant = (known: string): boolean => isWithin(2, typed, known) || (typed.length > 5 && known.includes(typed))
  const meant = keys.find((known) => isMeant(known.toLowerCase()))
  return `unknown option "${key}". ${meant ? `Write ${meant}.` : `Remove it or use one of ${keys.join(', ')}.`}`
}

/** Never throws: what is wrong is left at its default, and each problem names the key and the fix. */
export function readConfig(input: unknown): { settings: Settings; problems: string[] } {
  const problems: string[] = []
  const complain: Complain = (problem) => void problems.push(escapeControls(problem))
  const given = new Map<string, unknown>(Object.entries(isMap(input) ? input : {}))
  if (!isMap(input) && input !== undefined && input !== null)
    complain(invalid('config', input, 'a map, such as { quiet: true }'))
  for (const key of given.keys()) if (!Object.hasOwn(OPTIONS, key)) complain(unknownOption(key))
  const values = Object.entries(OPTIONS).map(([key, option]) => {
    const value = given.get(key) ?? undefined
    return [key, (value === undefined ? undefined : option.read(key, value, complain)) ?? option.default]
  })
  return { settings: Object.fromEntries(values) as Settings, problems }
}

/** What the plugin would warn of and ignore. */
export const configProblems = (input: unknown): string[] => readConfig(input).problems

/** Throws an error that names the key at fault and the fix. */
export function parseConfig(input: unknown): Settings {
  const { settings, problems } = readConfig(input)
  if (problems.length > 0) throw new Error(`dsh-tool-choice: ${problems[0]}`)
  return settings
}
