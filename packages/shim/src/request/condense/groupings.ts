/** The kinds of line that are written as groups, with what their members share written once. */
import { ELLIPSIS } from './clip.ts'
import type { Line } from './lines.ts'
import { HAS_SLASH } from './scan.ts'

export interface Member {
  /** Members with the same key form a group. */
  key: string
  item: string
  /** What only some groupings need beside the item. */
  detail: string
}

export interface Grouping {
  parse: (line: Line) => Member | undefined
  join: (first: Line, members: [Member, ...Member[]]) => string
}

const items = (members: Member[], separator: string): string => members.map(({ item }) => item).join(separator)
const entries = (members: Member[]): string => `{${items(members, ', ')}} [${members.length} entries]`

function match(pattern: RegExp, { body }: Line): Member | undefined {
  const found = pattern.exec(body)
  return found ? { key: found[1] as string, item: found[2] as string, detail: found[3] ?? '' } : undefined
}

const HIT = /^([^\s:]+\.[A-Za-z]\w*:)(\d+):\s*(.*)/

/** `a.ts:3,9: one | two`. The line numbers come first, so that they outlast the text when the group is clipped. */
const searchHits: Grouping = {
  parse: (line) => (line.signal === 'location' ? match(HIT, line) : undefined),
  join: (_, hits) => `${hits[0].key}${items(hits, ',')}: ${hits.map(({ detail }) => detail).join(' | ')}`,
}

const PATH = /^(?:[A-Za-z?]{1,2}\s+|[a-z ]{1,15}:\s+)?[^\s"'(<,:]+$/

/** `src/{a.ts, b.ts}`, perhaps after a label such as `modified:`. */
const paths: Grouping = {
  parse({ signal, cues, body }) {
    if (signal !== 'none' || !(cues & HAS_SLASH) || !PATH.test(body)) return undefined
    const nameStart = body.lastIndexOf('/', body.length - 2) + 1 || body.lastIndexOf('\\', body.length - 2) + 1
    return nameStart > 0 ? { key: body.slice(0, nameStart), item: body.slice(nameStart), detail: '' } : undefined
  },
  join: (_, members) => members[0].key + entries(members),
}

const LONG_ENTRY = /^([-dl][-rwxsStT]{9})\S? .*? (?:\d\d:\d\d|\d\d? {2}\d{4}) (.+)/

/** `-rw-r--r-- … {a.ts, b.ts}`: a long listing, less its owners, sizes and dates. */
const longListing: Grouping = {
  parse: (line) => (line.signal === 'none' && line.body[1] === 'r' ? match(LONG_ENTRY, line) : undefined),
  join: (_, members) => `${members[0].key} ${ELLIPSIS} ${entries(members)}`,
}

const DIAGNOSTIC = /^(\S+[\d)]): (.+)/
const QUOTED = /['"`‘][^'"`’]*['"`’]/g

/** `a.ts:3: error: no 'x' [1 more: b.ts:9 'y']`: one message, with each further place and the names that it quotes. */
export const DIAGNOSTICS: Grouping = {
  parse({ signal, body }) {
    const [, place, message] = (signal === 'failure' && DIAGNOSTIC.exec(body)) || []
    if (place === undefined || message === undefined) return undefined
    return { key: message.replace(QUOTED, "''"), item: place, detail: message.match(QUOTED)?.join(' ') ?? '' }
  },
  join({ body }, [first, ...others]) {
    const places = others.map(({ item, detail }) => (detail === first.detail ? item : `${item} ${detail}`))
    return `${body} [${others.length} more: ${places.join(', ')}]`
  },
}

export const LISTINGS: readonly Grouping[] = [searchHits, paths, longListing]
