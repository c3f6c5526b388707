/** The words that the judge knows. A reply under the headings that were asked for needs none of them to pass. */

const anyOf = (...alternatives: string[]): RegExp => new RegExp(alternatives.join('|'), 'i')

/** A title for what the user wants. Outside English, a stem anywhere in it counts. */
export const TASK_TITLE: RegExp = anyOf(
  "^(?:(?:the|primary|main|original|overall|current|active|session|user(?:['’]s)?) ){0,3}(?:goal|task|objective|request|intent|mission)s?(?: (?:and|&|/) \\w+| overview| summary)?$",
  '^what the user',
  '请求|請求|诉求|需求|意图|意圖|目标|目標|^(?:[主当當用原核总].)?任[务務](?:概.|描述)?$|リクエスト|意図|要求|依頼|요청|의도|목표',
  '(?<![a-z])(?:solicit|petici|pedido|objetiv|objectif|obiettiv|demande|requête|richiesta|verzoek|permintaan|ziel|absicht)|anfrage|запрос|цель|задача',
)

/** A title for where the work stands. */
export const STATE_TITLE: RegExp = anyOf(
  '\\b(?:pending|remaining|outstanding|to.?do|open (?:task|item)|current (?:work|stat)|progress|state|status|done|complete|accomplished|next)',
  '待办|待辦|待处理|待處理|未尽|完成|当前(?:工作|状态)|當前(?:工作|狀態)|状态|进[展度]|進[行捗度展]|下一|接下来|后续|後續|保留|現在|次の|완료|대기|남은|현재|진행|다음',
  '(?<![a-z])(?:pendient|pendent|attente|en cours|ausstehend|offene|sospeso|siguiente|pr[oó]xim|prochain|suivant|nächste|prossim|volgende|berikut|selanjutnya|следующ|текущ)',
)

const NOT_OVER = '(?! (?:now |already )?(?:complete|done|finished|satisfied|met)\\b)'

/** A sentence that says what the user wants. A turn in the conversation speaks to the user, not of them. */
export const TASK_SENTENCE: RegExp = anyOf(
  `(?<!\\bas the )\\buser(?: has| had| is| originally| initially| first)? (?:ask|request|want|need|instruct|working|trying)|\\buser['’]s (?:\\w+ )?(?:goal|request|task)(?::| (?:is|was)\\b${NOT_OVER})`,
  `(?:^|[:,] )(?:the|our|my) (?:(?:current|overall|original|main) )?(?:task|goal|objective|job)(?::| (?:is|was)\\b${NOT_OVER})`,
  '(?:^|: )\\W{0,4}(?:task|goal|objective)\\W{0,2}:',
  '\\b(?:was|were) (?:asked|told) to\\b|^the assistant (?:is|was|has)\\b',
  '用[户戶].{0,6}(?:要|请|請|希望|想|让|讓|正在)|(?:^|[，。：的\\s])(?:[当本].)?(?:任[务務]|目[标標])[是为為：:]|(?:ユーザー|사용자).{0,80}(?:依頼|求め|要求|요청|원하)',
  "\\b(?:el usuario|o usuário|l['’]utilisateur|l['’]utente|der (?:be)?nutzer) |пользователь (?:попросил|просит|хочет)",
)

export const WORK_SO_FAR: RegExp = /\b(?:so far|(?<!in )progress|up to(?! date)|last)\b|目前|至今|正在/i
export const WORK_AHEAD: RegExp = /\b(?:next|remain(?:s|ing)?|pending|still to)\b|下一|接下来|剩[余下]|尚未/i

export const REFUSAL: RegExp =
  /^[\s>*_-]{0,8}(?:(?:i(?:['’]m| am) )?sorry\b|i(?:['’]m| am) (?:unable|not able|afraid)|i (?:can(?:not|['’]t)|won['’]t|apologi[sz]e)|as an ai\b|unfortunately,? i\b|很?抱歉|对不起|我无法|我不能|申し訳|lo siento|désolé|es tut mir leid|извините)/i

/** Words that turn to the user or to the next tool call. */
export const TURNING: RegExp = anyOf(
  "\\b(?:let me|let['’]s|(?:how|what) (?:can|should) i|(?:would|do) you (?:like|want)|(?:could|can) you|i hope|hope this)\\b",
  '让我|我来|我先',
)
export const ANNOUNCING: RegExp =
  /\b(?:i(?:['’]ll| will| need to| should|(?:['’]m| am) going to)|moving on)\b|我将|我现在/i
export const PERSONAL: RegExp = /\b(?:I|me|[Yy]our?)\b|[我你您]/
export const ACKNOWLEDGING: RegExp =
  /^\W{0,4}(?:sure|ok(?:ay)?|got it|understood|done|great|perfect|thanks?|certainly|of course|好的)[,.!，。！]/i

/** The key of a line that marks its section as empty. */
export const NOTHING: RegExp =
  /^(?:none(?:yet|sofar)?|no(?:information|content|data)\w{0,12}|not(?:applicable|available|provided)|na|nil|null|nothing|empty|unknown|tbd|todo|无|無|暂无|なし|없음|нет|keine|aucune?|ningun[oa]|nenhuma?)?$/

/** A line that says that there is none of something. */
export const DENIAL: RegExp =
  /(?<!\p{L})(?:no|not|none|nothing|n\/a|kein\p{L}*|nichts|aucune?|rien|nada|ning\p{L}+|nenhuma?|nessun\p{L}?|нет|ничего)(?!\p{L})|[没沒]有|[无無未]|なし|ありません|없/iu

/** Talk of the summary request itself: that it asks for a summary, or that it came with nothing to summarize. */
export const ABOUT_THE_REQUEST: RegExp = anyOf(
  '(?<!^to )\\b(?:condens|summari[sz]|compact|compress)(?:e|ing)?\\b.{0,40}\\bconversation|\\bcompaction engine|\\bstructured checkpoint|\\b(?:write|produce|create|generate) an? (?:\\w+ )?(?:summary|checkpoint)(?:[.,]| of (?:the|this) (?:chat|session))',
  '\\bconversation\\b.{0,30}\\b(?:is|was|be|appears) (?:empty|blank)|\\bempty conversation|\\bno (?:\\w+ ){0,2}(?:conversation|(?:user )?(?:request|message|task)s? (?:was|were|ha[sv]|is|are))',
  '(?:压缩|总结|浓缩).{0,8}对话|对话.{0,8}(?:压缩|浓缩|为空|是空)|没有.{0,6}对话',
)
