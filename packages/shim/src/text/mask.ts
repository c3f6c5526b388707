/**
 * Hides what is certainly a credential, and leaves all else alone.
 *
 * Each pattern starts at a fixed word and repeats no group without a bound, so masking takes linear time and little
 * stack. The text may be JSON, with its escapes.
 */
import type { Stretch } from './fit.ts'

const WORD_START = String.raw`(?<=^|[^\w-]|\\[nrt])`
const LINE_BREAK = String.raw`(?:\s|\\{1,2}[nr]){1,40}`
const QUOTE = String.raw`\\?["'\x60]`
/** Printable ASCII, less spaces, quotes and backslashes. */
const VALUE_CHARS = String.raw`!#-&(-[\]-_a-~`
/** Before the next parameter or command, or before the punctuation that ends a word. */
const VALUE_END = String.raw`(?=[&;]\w{1,40}=|&&|[.,;:)}\]]{0,4}(?:[^${VALUE_CHARS}]|$))`

const VENDOR_PREFIX = 'sk-|[sr]k_(?:live|test)_|whsec_|gh[oprsu]_|github_pat_|glpat-|xox[abprs]-|xai-|gsk_|pypi-'
const VENDOR_KEY = String.raw`${WORD_START}(?<value>(?:${VENDOR_PREFIX})[\w-]+)`
const FIXED_LENGTH_KEY = String.raw`${WORD_START}(?<value>A[KS]IA[A-Z2-7]{16}|AIza[\w-]{35}|hf_[A-Za-z\d]{34}|npm_[A-Za-z\d]{36})(?![\w-])`
const JWT = String.raw`${WORD_START}(?<value>eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+)`
const PRIVATE_KEY =
  String.raw`-----BEGIN [A-Z ]{0,12}PRIVATE KEY(?: BLOCK)?-----${LINE_BREAK}(?:[\w-]{1,20}: [\w ,.-]{1,80}${LINE_BREAK}){0,3}` +
  String.raw`(?<value>[\w+/]{40}[\w+/=]*(?:${LINE_BREAK}[\w+/]{40}[\w+/=]*){0,500}(?:(?:${LINE_BREAK}[\w+/=]{1,40}){1,2}(?=${LINE_BREAK}-----END))?)`
const URL_PASSWORD = String.raw`://(?<user>[\w.%+-]{0,100}):(?<value>[^\s/?#"'\x60\\,]{1,200})@(?=[\w[])`
const AUTHORIZATION = String.raw`authorization(?:${QUOTE})?[:=] ?(?:${QUOTE})?(?:bearer|basic|token) (?<value>[${VALUE_CHARS}]+?)${VALUE_END}`
const NAME = String.raw`(?<name>passw(?:or)?d|passphrase|secret|(?:api|secret|secret_?access)[_-]?key|(?:access|api|auth|refresh)[_-]?token)`
const QUOTED_SETTING = String.raw`${NAME}(?:${QUOTE})?(?: ?= ?|: ?)(?<quote>${QUOTE})(?<value>[${VALUE_CHARS}]+)\k<quote>`
const BARE_SETTING = String.raw`${NAME}(?<sign>=|: )(?<value>[${VALUE_CHARS}]+?)${VALUE_END}`

/** A shorter value is a flag or a placeholder more often than a secret. */
const MIN_SETTING_CHARS = 6
const PLACEHOLDER =
  /^[$%<{[(*=]|[$#][{(]|\{\{|\.\.\.|\*\*\*|[_-]xxx|xxxx|your|example|placeholder|change.?(?:me|this)|redacted|dummy/i
/** `DB_PASSWORD`, `process.env.KEY`, a path, or an address in a vault. */
const REFERENCE = /^[A-Z][A-Z\d]*_[A-Z\d_]*$|^[A-Za-z_]+[?!]?\.[A-Za-z_][\w.?!]*$|^[~.]{0,2}\/|^[a-z]+:/
/** Words about a credential, as in `test-api-key` or `required`. */
const DESCRIPTION = /pass|pwd|secret|token|key|^(?:string|required|optional|enabled|disabled|undefined)$/i
/** `db_pw2`, `Uint8Array`, `bytes32`, a date or a version. */
const NAME_WITH_DIGITS = /^[A-Za-z]+\d*[_.-]|^[A-Za-z]+(?:\d+[A-Za-z]+|8|16|32|64|128|256|512)$|^\d{1,4}[./-]\d/

function isLiteral(value: string): boolean {
  if (PLACEHOLDER.test(value) || REFERENCE.test(value)) return false
  return !(DESCRIPTION.test(value) && /^[A-Za-z_-]+\d?$/.test(value))
}

/** A name such as `sk-learn-is-a-library` has the prefix too, but no long run with a digit or a capital. */
function isVendorKey(value: string): boolean {
  return !PLACEHOLDER.test(value) && value.split(/[_-]/).some((run) => run.length >= 16 && /[A-Z\d]/.test(run))
}

/** A capitalized word is a label, as in a file of translations. */
function isQuotedLiteral(value: string): boolean {
  return value.length >= MIN_SETTING_CHARS && isLiteral(value) && !/^[A-Z][a-z]+:?$|^[a-z]+\(\d*\)$/.test(value)
}

/** Without quotes a word may be a variable, a type or prose, except in an environment variable. */
function isBareLiteral({ value, name = '', sign }: Groups, after: string): boolean {
  if (value.length < MIN_SETTING_CHARS || !isLiteral(value) || /[([<,|]/.test(value)) return false
  const isArgument = /^[,)]/.test(after)
  if (sign === '=' && name === name.toUpperCase()) return !(isArgument && value.includes('_'))
  if (isArgument || !/\d/.test(value) || NAME_WITH_DIGITS.test(value)) return false
  return sign === '=' || /^(?:$|[\r\n"']|\\[nr"])/.test(after)
}

interface Groups {
  value: string
  user?: string
  name?: string
  sign?: string
}

/** Each pattern, and what else must hold of its match and of the two characters after it. */
const RULES: [pattern: RegExp, isCredential: (groups: Groups, after: string) => boolean][] = [
  [new RegExp(VENDOR_KEY, 'dg'), ({ value }) => isVendorKey(value)],
  [new RegExp(FIXED_LENGTH_KEY, 'dg'), ({ value }) => !PLACEHOLDER.test(value)],
  [new RegExp(JWT, 'dg'), () => true],
  [new RegExp(PRIVATE_KEY, 'dg'), () => true],
  [new RegExp(URL_PASSWORD, 'dg'), ({ value, user }) => value !== user && isLiteral(value)],
  [new RegExp(AUTHORIZATION, 'dgi'), ({ value }) => isQuotedLiteral(value) && /[^a-z_-]/.test(value)],
  [new RegExp(QUOTED_SETTING, 'dgi'), ({ value }) => isQuotedLiteral(value)],
  [new RegExp(BARE_SETTING, 'dgi'), isBareLiteral],
]

/** In order, and none overlaps another. */
export function credentialsIn(text: string): Stretch[] {
  const found: Stretch[] = []
  for (const [pattern, isCredential] of RULES) {
    for (const { groups, indices } of text.matchAll(pattern)) {
      const value = indices?.groups?.value
      if (value === undefined) continue
      const [start, end] = value
      if (isCredential(groups as unknown as Groups, text.slice(end, end + 2))) found.push([start, end])
    }
  }
  const merged: [start: number, end: number][] = []
  for (const [start, end] of found.sort((a, b) => a[0] - b[0])) {
    const last = merged.at(-1)
    if (last && start <= last[1]) last[1] = Math.max(last[1], end)
    else merged.push([start, end])
  }
  return merged
}

/**
 * Puts a mark in the place of each credential.
 * @param addressOf - where `recall_history` reads one. Without an address, the mark says to ask the user.
 */
export function mask(text: string, addressOf?: (credential: Stretch) => string | undefined): string {
  let masked = ''
  let at = 0
  for (const credential of credentialsIn(text)) {
    const address = addressOf?.(credential)
    const advice = address === undefined ? 'ask the user' : `recall_history ${address}`
    masked += `${text.slice(at, credential[0])}[masked, not the value: ${advice}]`
    at = credential[1]
  }
  return masked + text.slice(at)
}
