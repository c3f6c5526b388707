/** What a line reports, told from wording that many tools share. */

export type Report = 'routine' | 'total' | 'failure' | 'file'

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'))

/** A pass, whatever the test's name says, a step of progress, or a diff's second header. */
const ROUTINE = anyOf(
  /^(?:ok \d|PASS |--- PASS|=== (?:RUN|PAUSE|CONT)|Progress\b|[✓✔√] |[\u2800-\u28ff])/,
  /\.\.\. ok$| PASSED\b|==>? \]|[█▓▒░━]{3}/,
  /^--- (?:a\/|\/dev\/null)|^index [\da-f]+\.\.[\da-f]/,
)

const TOTAL = anyOf(
  /\d (?:tests? |files? )?(?:pass(?:ed|ing)|fail(?:ed|ing|ures?)|changed|errors?|warnings?|problems?|total)\b/,
  /^(?:Total|TOTAL|Tests run)\b|[Ee]xit (?:code|status):? \d/,
)

/** A word counts where it reports: `error:` and `ERROR` do, `catch (error)` and `src/error.ts` do not. */
const FAILURE = anyOf(
  /(?:rror|arning)(?::(?!:)|\[|\(\w{1,20}\)[:/]| [A-Z]{1,4}\d|"(?!: ?(?:null|false)))|^\d+:\d+ (?:error|warning) /,
  /(?:xception|atal|anic):|Exception in|Traceback|panicked|\b(?:ERR(?:OR\b|!|_)|FAIL|FATAL|WARN|CRITICAL)/,
  /\b(?:[Ff]ailed(?![\w.(-])|[Cc]annot |[Cc]ould not |[Uu]nable to )/,
  /o such file|not found|undefined ref|denied|refused|timed out|Killed|Segmentation|CONFLICT/,
  /HTTP\/[\d.]{1,3}"? [45]\d\d|^(?:[Ex!]|[Ee]rror|not ok|●) |[✗✘✕✖×❌] |错误|失败|异常|エラー|失敗|[Оо]шибка/,
)

/** Source code, plain or in a diff or a search hit, handles errors and does not report them. */
const CODE = anyOf(
  /^(?:\S*\d[:-] ?)?[+-]?\s?(?:\/[/*]|[*}] |(?:const|let|if|return|throw|raise|except|export|def|fn|func) )/,
  /[{(]$|^(?:\S*\d[:-] ?)?[+-]?\s?(?:await )?[\w.]+!?\(.*["'`]/,
)

const CHANGED_FILE = /^diff --git a\/.* b\/(.+)|^diff (?:-\S+ )+\S+ (\S+)$|^\+\+\+ (?:b\/)?(?!\/dev\/null)([^\t]+)/

/** The path in a diff's header. */
export function changedFile(text: string): string | undefined {
  const match = CHANGED_FILE.exec(text)
  return match?.slice(1).find((path) => path !== undefined)
}

export function reportOf(text: string): Report | undefined {
  if (changedFile(text) !== undefined) return 'file'
  if (ROUTINE.test(text)) return 'routine'
  const isTotal = TOTAL.test(text)
  if (!isTotal && !FAILURE.test(text)) return undefined
  if (CODE.test(text)) return undefined
  return isTotal ? 'total' : 'failure'
}
