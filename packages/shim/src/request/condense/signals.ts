/** What a line reports, told from wording that many tools share. */
import { cueTable, FIRST_FREE_CUE, HAS_DIGIT } from './scan.ts'

export type Signal = 'noise' | 'total' | 'failure' | 'title' | 'location' | 'none'

/** A pattern, then cues (see `cueTable`) of which every ASCII match holds one. */
type Wording = [pattern: RegExp, ...cues: string[]]

/** A pass, whatever the test's name says, or a step of progress. */
const NOISE: Wording[] = [
  [/^(?:ok \d|PASS |--- PASS|=== (?:RUN|PAUSE|CONT)|Progress\b)/, 'ok ', 'pass', '===', 'pro'],
  [/\.\.\. ok$| PASSED\b/, '. ok', 'pass'],
  [/==>? {2,60}\]/, '=>  ', '==  '],
  [/^(?:[✓✔√] |[\u2800-\u28ff])|[█▓▒░━]{3}/],
]

const TOTAL: Wording[] = [
  [/\d (?:tests? |files? )?(?:pass(?:ed|ing)|fail(?:ed|ing|ures?)|changed)\b/, 'pass', 'fail', 'nged'],
  [/\d (?:errors?|warnings?|problems?|total)\b/, '0 er', '0 wa', '0 pr', '0 to'],
  [/^(?:Total|TOTAL|Tests run)\b|[Ee]xit (?:code|status):? \d/, 'tot', 's ru', 'exit'],
]

/** A word counts where it reports: `error:` and `ERROR` do, `catch (error)` and `src/error.ts` do not. */
const FAILURE: Wording[] = [
  [/(?:rror|arning)(?::(?!:)|\[|\(\w{1,20}\)[:/]| [A-Z]{1,4}\d| {2}|"(?!: ?(?:null|false)))/, 'rror', 'warn'],
  [/(?:xception|atal|anic):|Exception in|Traceback|panicked/, 'xcep', 'atal', 'anic', 'ceba'],
  [/ERR(?:OR|!|_)|FAIL|FATAL|WARN|CRITICAL/, 'rror', 'err!', 'err_', 'fail', 'atal', 'warn', 'crit'],
  [/[Ff]ailed(?![\w.(-])|[Cc]annot |[Cc]ould not |[Uu]nable to /, 'fail', 'nnot', 'ld n', 'unab'],
  [/o such file|not found|undefined ref|denied|refused/, 'such', 't fo', 'd re', 'nied', 'efus'],
  [/timed out|Killed|Segmentation|CONFLICT|HTTP\/[\d.]{1,3}"? [45]\d\d/, 'd ou', 'kill', 'segm', 'flic', 'ttp/'],
  [/^(?:E {2}|[x!] |error |not ok )/, 'e  ', 'x ', '! ', 'err', 'not'],
  [/[✗✘✕✖×❌] |^● |错误|失败|异常|エラー|失敗|[Оо]шибка/],
]

/** Names what follows: a changed file, a Markdown heading, or words between rulers. */
const TITLE: Wording[] = [
  [/^(?:diff -|Only in |#{2,4} \S)/, 'dif', 'onl', '##'],
  [/^[=_-]{2,}>? \S.* <?[=_-]{2}/, '==', '__', '--'],
]

/** Source code, plain or in a diff, handles errors and does not report them. */
const CODE = /^[+-]?\s*(?:\/[/*]|[*}] |(?:const|let|if|return|throw|raise|except|export|def|fn|func) )/
const OPENS_BRACKET = /[{(]$/
const LOCATION = /\.[A-Za-z]{1,6}(?::\d|\(\d{1,7},|", line \d)/
const LIBRARY = /node_modules\/|site-packages\/|\/rustc\//

/** The first that matches decides. */
const RULES = Object.entries({ noise: NOISE, total: TOTAL, failure: FAILURE, title: TITLE }).map(
  ([signal, wordings], index) => ({
    signal: signal as Signal,
    bit: FIRST_FREE_CUE << index,
    pattern: new RegExp(wordings.map(([{ source }]) => source).join('|')),
    cues: wordings.flatMap(([, ...cues]) => cues),
  }),
)

export const SIGNAL_CUES: Uint8Array = cueTable(RULES.map(({ bit, cues }) => [bit, cues]))

/** `body` is a line of bounded length without its number and indentation, and `cues` is from its scan. */
export function signalOf(body: string, cues: number): Signal {
  if (cues >= FIRST_FREE_CUE) {
    for (const { signal, bit, pattern } of RULES) {
      if (!(cues & bit) || !pattern.test(body)) continue
      if (signal !== 'failure' || !(CODE.test(body) || OPENS_BRACKET.test(body))) return signal
    }
  }
  return cues & HAS_DIGIT && LOCATION.test(body) && !LIBRARY.test(body) ? 'location' : 'none'
}
