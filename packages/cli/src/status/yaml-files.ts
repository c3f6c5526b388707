/** dsh's YAML files, each read by the parser that dsh uses for it. No `!!js` expression is ever run. */
import { existsSync, readFileSync } from 'node:fs'
import { type EventType, JSON_SCHEMA, load, type State, Type, YAMLException } from 'js-yaml'
import { parse, stringify, YAMLError } from 'yaml'
import { messageOf, UserError } from '../errors.ts'

export type Path = (string | number)[]
export type Fields = Record<string, unknown>

export interface Place {
  file: string
  line?: number
}

export interface YamlFile {
  file: string
  value: unknown
  /** The line of the key or list item at `path`, or else of the nearest one around it. */
  placeOf(path: Path): Place
}

/** A `!!js` value. */
export class Expression {
  readonly source: string
  constructor(source: string) {
    this.source = source
  }
}

/** A file that stops dsh, or one of its presets, from loading. */
export class UnreadableFile extends UserError {
  readonly place: Place
  constructor(place: Place, reason: string) {
    super(reason)
    this.place = place
  }
}

const JS_TAG = 'tag:yaml.org,2002:js'
const ROW_SCHEMA = JSON_SCHEMA.extend(
  new Type(JS_TAG, { kind: 'scalar', construct: (source: string) => new Expression(source) }),
)

const PASTE_FAULTS = [
  { pattern: /^```/, reason: 'this line is a Markdown fence. Delete it, and the one that closes it.' },
  {
    pattern: /^[ -]*(?:[\w./-]+:)?[\u00a0\u3000]/,
    reason: 'this line has a no-break or full-width space. Type an ordinary space in its place.',
  },
]

export function nameOf({ file, line }: Place): string {
  return line === undefined ? file : `${file}:${line}`
}

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Expression)
}

/** No fields for anything but a map. */
export function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {}
}

export function hasExpression(value: unknown): boolean {
  return value instanceof Expression || (typeof value === 'object' && Object.values(value ?? {}).some(hasExpression))
}

export function parseRows(text: string): unknown {
  return load(text, { schema: ROW_SCHEMA })
}

export function parseSettings(text: string): unknown {
  return parse(text, { logLevel: 'error' })
}

export function toYaml(value: unknown): string {
  const identify = (item: unknown): boolean => item instanceof Expression
  const write = (item: { value?: unknown }): string => JSON.stringify((item.value as Expression).source)
  const customTags = [{ tag: JS_TAG, identify, resolve: (source: string) => source, stringify: write }]
  return stringify(value, { customTags, aliasDuplicateObjects: false }).trimEnd()
}

/** A key, a value or a list item, as js-yaml met it. */
interface YamlNode {
  line: number
  value?: unknown
  parts: YamlNode[]
}

/** js-yaml's values keep no positions, but its listener hears where each starts. */
function lineFinder(text: string): (path: Path) => number | undefined {
  const open: YamlNode[] = []
  const partsOf = new Map<unknown, YamlNode[]>()
  const listener = (event: EventType, state: State): void => {
    if (event === 'open') {
      open.push({ line: state.line + 1, parts: [] })
      return
    }
    const node = { line: 1, parts: [], ...open.pop(), value: state.result as unknown }
    open.at(-1)?.parts.push(node)
    if (!partsOf.has(node.value)) partsOf.set(node.value, node.parts)
  }
  try {
    const root = load(text, { schema: ROW_SCHEMA, listener })
    return (path) => {
      let value = root
      let line = 1
      for (const step of path) {
        const isStep = (part: YamlNode, index: number): boolean =>
          Array.isArray(value) ? index === step : index % 2 === 0 && String(part.value) === step
        line = partsOf.get(value)?.find(isStep)?.line ?? line
        value = (value as Fields | undefined)?.[step]
      }
      return line
    }
  } catch {
    // Settings that only the other parser takes.
    return () => undefined
  }
}

function unreadable(file: string, error: unknown): UnreadableFile {
  if (error instanceof YAMLException && error.mark) {
    // dsh makes each patch file with `[]` in it, and people add their rows below that.
    const fix = /^\[\]\s/m.test(error.mark.buffer) ? 'Delete the [] if the file has rows.' : 'Correct the YAML.'
    return new UnreadableFile({ file, line: error.mark.line + 1 }, `${error.reason}. ${fix}`)
  }
  const line = error instanceof YAMLError ? error.linePos?.[0].line : undefined
  const reason = messageOf(error).replace(/ at line \d[^]*|\n[^]*/, '')
  return new UnreadableFile({ file, line }, `${reason}. Correct that file.`)
}

/** For a file that did not parse: what a paste left in it, for which the parsers' words name no cause. */
function pasteFault(file: string, text: string): UnreadableFile | undefined {
  const lines = text.split(/\r\n?|\n/)
  for (const { pattern, reason } of PASTE_FAULTS) {
    const index = lines.findIndex((line) => pattern.test(line))
    if (index >= 0) return new UnreadableFile({ file, line: index + 1 }, reason)
  }
  return undefined
}

/** Undefined for a file that does not exist. */
export function readYaml(file: string, parseText: (text: string) => unknown = parseRows): YamlFile | undefined {
  if (!existsSync(file)) return undefined
  let text = ''
  try {
    text = readFileSync(file, 'utf8')
    const value = parseText(text)
    // js-yaml reads some fenced blocks as one string.
    const fault = typeof value === 'string' ? pasteFault(file, text) : undefined
    if (fault) throw fault
    // Throws for an anchor that holds itself, which dsh cannot compose and which no walk would finish.
    JSON.stringify(value)
    const lineOf = lineFinder(text)
    return { file, value, placeOf: (path) => ({ file, line: lineOf(path) }) }
  } catch (error) {
    throw pasteFault(file, text) ?? unreadable(file, error)
  }
}
