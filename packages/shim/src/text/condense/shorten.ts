/** Shorter forms for the lines that must all be kept, when there are too many to keep whole. */
import { ELLIPSIS } from './clip.ts'
import { costOf, type Offer } from './selection.ts'

/** From how many failures of one kind the first says how many there are. */
const MANY = 5
const WORTH_SHORTENING = 0.75
/** Beside its terms, so that many short failures beat a few long ones. */
const FAILURE_WORTH = 5
const PARTICULARS = /['"`‘][^'"`’]*['"`’]|(?<!\S)\S*[\d/]\S*/g
const NUMBERED_WORD = /\b\w*\d\w*/g

const distinct = (offers: readonly Offer[]): Offer[] =>
  Array.from(Map.groupBy(offers, ({ text }) => text).values(), ([first]) => first as Offer)

const marked = (form: string, path: string): string => (form.length < path.length ? `${ELLIPSIS}/${form}` : form)

/** One offer for each path, in the longest form in which all of them fit. */
export function fileOffers(paths: readonly Offer[], allowance: number): Offer[] {
  const files = distinct(paths)
  const lastParts = (count: number) => (path: string) => path.split('/').slice(-count).join('/')
  const forms = [(path: string) => `diff ${path}`, (path: string) => path, lastParts(2), lastParts(1)]
  let offers = files
  for (const form of forms) {
    offers = files.map(({ index, text }) => ({ index, text: marked(form(text), text) }))
    if (costOf(offers) <= allowance) break
  }
  return offers
}

/** Only the words of `text` that `model` lacks, if that is much shorter. */
function differences(text: string, model: string): string {
  const shared = new Set(model.split(' '))
  const words = text.split(' ').map((word) => (shared.has(word) ? ELLIPSIS : word))
  const short = words.filter((word, at) => word !== ELLIPSIS || words[at - 1] !== ELLIPSIS).join(' ')
  return short.length <= text.length * WORTH_SHORTENING ? short : text
}

/**
 * Failures are of one kind if they differ only in places, numbers and quoted names. Unless all fit, the first of a kind
 * stands for the others, which keep what they add to it beside numbers.
 */
export function failureOffers(failures: readonly Offer[], allowance: number): { firsts: Offer[]; others: Offer[] } {
  const allFit = costOf(distinct(failures)) <= allowance
  const firsts: Offer[] = []
  const others: Offer[] = []
  for (const kind of Map.groupBy(failures, ({ text }) => text.replace(PARTICULARS, '')).values()) {
    const [first, ...rest] = kind as [Offer, ...Offer[]]
    const standsForRest = !allFit || rest.every(({ text }) => text === first.text)
    const note = standsForRest && kind.length >= MANY ? ` [${kind.length} like this]` : ''
    firsts.push({ index: first.index, text: first.text + note, bonus: FAILURE_WORTH * Math.sqrt(kind.length) })
    const wording = first.text.replace(NUMBERED_WORD, '')
    for (const { index, text } of rest) {
      if (allFit) others.push({ index, text })
      else if (text.replace(NUMBERED_WORD, '') !== wording) {
        others.push({ index, text: differences(text, first.text), bonus: FAILURE_WORTH })
      }
    }
  }
  return { firsts, others }
}
