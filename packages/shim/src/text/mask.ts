/**
 * Hides credentials and keeps the text around them. A credential is known by its own shape, in any language, or by
 * the name beside it. docs/checkpoints.md lists the rules and their limits.
 *
 * Every pattern is anchored or bounded, so that masking takes linear time. The text may be JSON, with its escapes.
 */
import { literal } from './escape.ts'

export const MASK = '[masked]'

const anyOf = (...patterns: RegExp[]): string => `(?:${patterns.map(({ source }) => source).join('|')})`

/** Each pattern matches the credential alone. */
const KNOWN_FORMS = new RegExp(
  anyOf(
    // A key that is whole, whatever a file viewer or a diff put before its lines; then one that is cut short.
    /(?<=PRIVATE KEY-----)(?<=BEGIN [A-Z ]{11,24}-----)(?=[^]{0,400}[\w+/]{40})(?:(?!-----)[^])+(?=-----END)/,
    /(?<=PRIVATE KEY-----|PRIVATE KEY BLOCK-----)(?:(?:\s|\\[nr]){1,40}(?:[\w+/=]{16,}|[\w+/=]+(?=(?:\s|\\[nr]){1,40}-----END)|[\w-]+: [\w,-]+))+/,
    /(?<=^|[^\w-]|\\[nt])(?:[sr]k[-_]|gh[oprsu]_|[a-z]{2,8}_pat_|glpat-|shpat_|xox[a-z]-|xai-|gsk_|hf_|npm_|pypi-|whsec_)(?=[\w-]{0,40}(?:[A-Z\d][A-Za-z\d]{2}|[a-z]{16}))[\w-]{16,}/,
    /(?<=^|[^\w-]|\\[nt])(?:(?:AKIA|ASIA|LTAI)[A-Za-z\d]{16,}|AIza[\w-]{30,}|(?:eyJ[\w-]{8,}|SG)\.[\w-]{8,}\.[\w-]*)/,
    /(?<=^|[^\w-]|\\[nt])(?:sk-(?=[a-z-]{0,20}[A-Z\d])|ya29\.)[\w-]{10,}/,
    /(?<=\d{8}:)AA[\w-]{30,}/,
    /(?<=hooks\.slack\.com\/services\/|discord\.com\/api\/webhooks\/|\/bot\/v2\/hook\/)[\w/-]{20,}/,
    /(?<=\w:)[^\s:"]{1,200}(?=@tcp\()/,
    // In a URL, a password or a token in place of the user.
    /(?<=:\/\/[^\s:/@]{0,100}:)(?!\$|\d+[/?#])[^\s/"]{1,200}(?=@)|(?<=:\/\/)[\w-]{20,200}(?=@)/,
    /(?<=\s(?:-u|--user)[ =]["']?[\w.@-]{1,100}:)(?!\$|\d+\s)[^\s"'\\]+/,
    /(?<=\s-p)(?<=\bmysql\w{0,10} .{0,100})[^\s"\\]+/,
    /(?<=\s-[ap] ["']?)(?<=(?:\blogin [^\n&|;]{0,100}p|redis-cli [^\n&|;]{0,100}a) ["']?)(?!\$)[^\s"'\\]+/,
    /(?<=sshpass -p ?["']?|[A-Z](?<!PRIMARY|FOREIGN|PARTITION|CACHE|SORT|IDEMPOTENCY)_KEY=["']?)(?![$/~.<[])[^\s"'\\]{6,}/,
  ),
  'g',
)

const PASSWORD = anyOf(
  /pass(?:word|wort|wd|phrase|code)|(?<![a-z])pwd?|(?<=_)pass|secret/,
  /kennwort|wachtwoord|mot de passe|contraseña|senha|hasło|heslo|lösenord|şifre|parola|kata sandi|mật khẩu/,
  /парол[ья]|密码|密碼|口令|パスワード|비밀번호|รหัสผ่าน|पासवर्ड|كلمة (?:المرور|السر)|סיסמה/,
)
const KEY = anyOf(
  /(?<!(?:primary|foreign|partition|cache|sort|idempotency).)key|token|credentials?|authorization|bearer|cookie|signature|(?<![a-z])(?:sig|auth)/,
  /schlüssel|sleutel|clé|jeton|clave|chave|chiave|klucz|anahtar|ключ|токен|密钥|秘钥|密鑰|金鑰|令牌|キー|トークン|키|토큰|مفتاح/,
)
/** Unlike a sort key or a lexer's token, these are credentials whatever their value looks like. */
const SURE_KEY =
  /(?:api|access|auth|secret|private|refresh)[ _-]?(?:key|token|[密秘]钥)|(?<=[a-z]_)token|\b(?:token|sig|pass)(?==)|(?<=")token(?=\\?")/
const IS = /[:=：＝是为為は는은—]|[改换设]成了?|\s(?:is|ist|lautet|est|es|é|è|это|-)\s/

/** A name, what joins it to its value, and the value with or without quotes. */
const SETTING = new RegExp(
  String.raw`((?:${PASSWORD}|${SURE_KEY.source})(?:\\?["'])?(?:[ \t]{0,3}[:=：][ \t]{0,3}|(?:${IS.source})(?=["'\x60]|\w{1,40}[(,;?]\w))|--password |authorization\W{1,6}(?:basic|bearer|token) )` +
    String.raw`(?:(\\?["'\x60])([^\n]{1,200}?)\2|((?:(?![&;]\w+=|[.,;)}](?:\s|$))[!#-&(-[\]-_a-~]){1,2000}))`,
  'gi',
)
/** What stands where a value would: a variable, a placeholder or a type. */
const NO_VALUE =
  /^(?:\$[{(]|\$[A-Z_]+$|[<[{=]|\*+$|(?:str|string|null|none|undefined|true|false|required|optional|\d{1,3})$)/i
const CODE = /^(?:[a-z_.]+[([]|[a-z_]+(?:\.[a-z_]+)+$|[a-z_]*(?:_key|_token|password)$)/i
const ROOTED_PATH = /^(?:~|\.{0,2})\/|^[A-Z]:$/
const PATH = /^(?:~|\.{0,2})\/|^[a-z\d_.-]+\/[\w./-]*$|\.[a-z]{1,5}$/
const VERSION_OR_TICKET = /^v?\d+(?:\.\d+)+$|^[A-Z]*[#-]\d+$/

const WORD = /\\[nt]|(?:[\w!#$%*+./@^~-]|&(?!\w{1,40}=)){1,2000}=*/g
const MIN_CHARS = 6
const NO_PLAIN_WORD = /[\d!#$%&*@^]/
const LOOK_BACK_CHARS = 72
/** With one of these the name is about credentials, as in "the password hashing is argon2id". */
const TOPIC = / ?(?:hash|encrypt|algorithm|column|field|policy|的?(?:哈希|加密|算法|字段))/
/** The name, and then `between` or a clause that ends in "is". */
const after = (name: string, between: string): RegExp =>
  new RegExp(
    String.raw`${name}(?![a-z-]|${TOPIC.source})(?:(?:[^.。\n]|\.\w)*(?:${IS.source})|${between})?[\s"'\x60“「=*>]*$`,
    'iu',
  )
const AFTER_KEY = after(KEY, String.raw`\P{L}{0,3}\p{L}{1,8}`)
const AFTER_PASSWORD = after(PASSWORD, String.raw` to|\s+value:`)
const PASSWORD_IS = new RegExp(String.raw`${PASSWORD}(?:${IS.source}|\sis:)[\s*]*$`, 'iu')
/** As in "the password is missing". */
const STATE = /(?:ed|ing|correct|valid|known)$/
const AFTER_ID =
  /(?:(?:\b|_)(?:u?u?ids?|sha\d*|md5|hash\w*|commit|digest|checksum|ssh-\w+)\b|提交|哈希)\P{L}*(?:\p{L}{1,3}\P{L}*)?$/iu

/** Letters of both cases and digits, which alternate more often than they do in any name. */
function isRandom(word: string): boolean {
  const changes = word.match(/[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])/g)?.length ?? 0
  return changes > word.length / 4 && [/[a-z]/, /[A-Z]/, /\d/].every((kind) => kind.test(word))
}

const isId = (before: string): boolean => AFTER_ID.test(before.replaceAll('Id', ' id'))

/** @param goesOn - another word follows it. */
function isCredential(word: string, before: string, goesOn: boolean): boolean {
  if ([NO_VALUE, CODE, PATH, VERSION_OR_TICKET].some((kind) => kind.test(word)) || /\w\\+$/.test(before)) return false
  if (/^[A-Za-z\d+/]{32,}=*$/.test(word) && AFTER_KEY.test(before) && !isId(before)) return true
  // A plain word stands out from prose only as a phrase with dashes, or as all that the password is said to be.
  if (!NO_PLAIN_WORD.test(word)) {
    if (/\w-\w+-\w/.test(word)) return AFTER_PASSWORD.test(before)
    return !goesOn && !STATE.test(word) && PASSWORD_IS.test(before)
  }
  if (isId(before)) return false
  // An id has a prefix or stands in a path, and a hash is of one case or names its kind.
  if (/^(?![a-z]+_|chatcmpl-|0x|sha\d|Qm)[\w+/-]{32,200}=*$/.test(word) && isRandom(word)) return true
  if (/^\w+[!#$%&*@^]+\w[\w!#$%&*@^]*$/.test(word) && /\d[a-z]/.test(word) && isRandom(word)) return true
  if (word.length >= 12 && /(?=[a-z]{0,7}\d)[a-z\d]{8}/i.test(word) && AFTER_KEY.test(before)) return true
  return AFTER_PASSWORD.test(before)
}

/** Gives what is to stand in a credential's place. */
type Replace = (credential: string) => string

const goesOnAt = (text: string, at: number): boolean => /^ +\p{L}/u.test(text.slice(at, at + 4))

/** In prose a colon also leads on to a sentence, so a plain word counts only where nothing follows it. */
function replaceSettings(text: string, replace: Replace): string {
  return text.replace(SETTING, (all, name: string, quote = '', quoted = '', bare = '', at: number) => {
    const value = (quoted || bare) as string
    const goesOn = goesOnAt(text, at + all.length)
    const isProse = /^[a-z]+$/i.test(bare) && (name.endsWith(' = ') || (/[:：]\s*$/.test(name) && goesOn))
    // An environment variable holds no code.
    const isCode = CODE.test(value) && !/[A-Z]=$/.test(name)
    const isPath = ROOTED_PATH.test(value) && !isRandom(value)
    return isProse || isCode || isPath || NO_VALUE.test(value) ? all : name + quote + replace(value) + quote
  })
}

function replaceWords(text: string, replace: Replace): string {
  return text.replace(WORD, (all, at: number) => {
    const word = all.endsWith('.') ? all.slice(0, -1) : all
    if (word.length < MIN_CHARS) return all
    const before = text.slice(Math.max(0, at - LOOK_BACK_CHARS), at)
    return isCredential(word, before, goesOnAt(text, at + word.length)) ? replace(word) + all.slice(word.length) : all
  })
}

const replaceCredentials = (text: string, replace: Replace): string =>
  replaceWords(replaceSettings(text.replace(KNOWN_FORMS, replace), replace), replace)

export const mask = (text: string): string => replaceCredentials(text, () => MASK)

const ASKS_FOR_ONE = new RegExp(`(?:${PASSWORD}|${SURE_KEY.source})(?![a-z])[^.。\\n]{0,60}\\W{0,3}$`, 'i')

/**
 * `mask` for one conversation. A password that its name or a question gave away in `said` is also masked where it
 * stands bare, as in a later command.
 */
export function maskerFor(said: readonly { text: string; asked?: string | undefined }[]): (text: string) => string {
  const known = new Set<string>()
  const learn: Replace = (credential) => {
    if (credential.length >= MIN_CHARS && NO_PLAIN_WORD.test(credential) && mask(credential) !== MASK)
      known.add(credential)
    return MASK
  }
  for (const { text, asked = '' } of said) {
    const isGiven = /^\S+$/.test(text) && ASKS_FOR_ONE.test(asked) && !asked.includes(text)
    replaceCredentials(isGiven ? `password is ${text}` : text, learn)
  }
  if (known.size === 0) return mask
  const longestFirst = [...known].sort((a, b) => b.length - a.length).map(literal)
  const bare = new RegExp(String.raw`(?<!\d)(?:${longestFirst.join('|')})(?![A-Za-z\d])`, 'g')
  return (text) => mask(text).replace(bare, MASK)
}
