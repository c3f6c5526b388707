/** The plugin's options, checked at load. */
import { escapeControls } from './escape.ts'

const STRATEGIES = ['auto', 'cache-first', 'gate'] as const
export type Strategy = (typeof STRATEGIES)[number]

/** A per-route map is keyed by `provider/model`, `provider` or `*`; the most specific key wins. */
export interface Config {
  /** The most characters of one tool result in a gated request. Default 0: no cap. */
  toolResultMaxChars?: number | string
  /** Sends the summary requests of `provider/model` to another model of the same provider. */
  reroute?: Record<string, string>
  /** Prints nothing for a compaction that succeeds. Default false. */
  quiet?: boolean
  /** How the first request is built, for all routes or per route. Default `auto`. */
  strategy?: Strategy | Record<string, Strategy>
  /** Per route, the one token that opens a tool call, as text or id. Needs the patched pi-ai adapter. */
  banToken?: Record<string, string | number>
}

export interface Settings {
  toolResultMaxChars: number
  /** From `provider/model` to the model at the end of its chain. */
  reroute: ReadonlyMap<string, string>
  quiet: boolean
  strategy: ReadonlyMap<string, Strategy>
  banToken: ReadonlyMap<string, string>
}

const KEYS: readonly (keyof Config)[] = ['toolResultMaxChars', 'reroute', 'quiet', 'strategy', 'banToken']

function fail(message: string): never {
  throw new Error(escapeControls(`dsh-tool-choice: ${message}`))
}

function invalid(key: string, value: unknown, fix: string): never {
  fail(`${key} is ${typeof value === 'number' ? value : JSON.stringify(value)}. Set it to ${fix}.`)
}

function entriesOf(key: string, value: unknown, example: string): [string, unknown][] {
  if (value === undefined || value === null) return []
  if (typeof value !== 'object' || Array.isArray(value)) invalid(key, value, `a map, such as { ${example} }`)
  return Object.entries(value)
}

function parseCap(value: unknown): number {
  const cap = typeof value === 'string' && /^\s*\d+\s*$/.test(value) ? Number(value) : (value ?? 0)
  if (typeof cap === 'number' && Number.isSafeInteger(cap) && cap >= 0) return cap
  invalid('toolResultMaxChars', value, 'a whole number of characters, such as 2000, or to 0 for no cap')
}

function parseQuiet(value: unknown): boolean {
  const word = String(value ?? false).toLowerCase()
  if (word !== 'true' && word !== 'false') invalid('quiet', value, 'true or false')
  return word === 'true'
}

function parseReroute(value: unknown): Map<string, string> {
  const hops = new Map<string, string>()
  for (const [route, model] of entriesOf('reroute', value, "'provider/model': 'other-model'")) {
    if (!/^[^/\s]+\/\S/.test(route)) fail(`the reroute key "${route}" is no route. Write it as 'provider/model'.`)
    if (typeof model !== 'string' || !model.trim()) invalid(`reroute["${route}"]`, model, 'a model id of that provider')
    hops.set(route, model.trim())
  }
  const lastModel = (start: string): string => {
    // A model id may hold slashes; a provider's name does not.
    const prefix = start.slice(0, start.indexOf('/') + 1)
    const path: string[] = []
    let route = start
    for (; hops.has(route); route = prefix + hops.get(route)) {
      if (path.includes(route))
        fail(`reroute has a cycle: ${[...path, route].join(' -> ')}. Remove one of its entries.`)
      path.push(route)
    }
    return route.slice(prefix.length)
  }
  return new Map(Array.from(hops.keys(), (route) => [route, lastModel(route)]))
}

function parsePerRoute<Value>(
  key: string,
  value: unknown,
  example: string,
  parse: (key: string, value: unknown) => Value,
): Map<string, Value> {
  const entries = entriesOf(key, value, `'provider/model': ${example}`).map(([route, entry]): [string, Value] => {
    if (!/^(?:\*|[^/*\s]+(?:\/[^*]+)?)$/.test(route)) {
      fail(`the ${key} key "${route}" is no route. Write it as 'provider/model', 'provider' or '*'.`)
    }
    return [route, parse(`${key}["${route}"]`, entry)]
  })
  return new Map(entries)
}

function parseStrategy(key: string, value: unknown): Strategy {
  return STRATEGIES.find((strategy) => strategy === value) ?? invalid(key, value, `one of ${STRATEGIES.join(', ')}`)
}

function parseToken(key: string, value: unknown): string {
  const valid = typeof value === 'string' ? value.trim() !== '' : Number.isSafeInteger(value) && Number(value) >= 0
  return valid ? String(value) : invalid(key, value, "one token's text, such as '<tool_call>', or its id")
}

/** Throws an error that names the key at fault and the fix. */
export function parseConfig(input: unknown): Settings {
  const entries = entriesOf('config', input, 'quiet: true')
  for (const [key] of entries) {
    if (!KEYS.includes(key as keyof Config))
      fail(`unknown option "${key}". Remove it or use one of ${KEYS.join(', ')}.`)
  }
  const config: Partial<Record<keyof Config, unknown>> = Object.fromEntries(entries)
  return {
    toolResultMaxChars: parseCap(config.toolResultMaxChars),
    reroute: parseReroute(config.reroute),
    quiet: parseQuiet(config.quiet),
    strategy:
      typeof config.strategy === 'string'
        ? new Map([['*', parseStrategy('strategy', config.strategy)]])
        : parsePerRoute('strategy', config.strategy, 'cache-first', parseStrategy),
    banToken: parsePerRoute('banToken', config.banToken, "'<tool_call>'", parseToken),
  }
}
