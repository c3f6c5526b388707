/**
 * What a heading of dsh's checkpoint is about, when a model rewords or translates it. Each row holds word stems in
 * English, Chinese, Japanese, Korean, Spanish, Portuguese, French, German, Italian, Dutch, Indonesian and Russian.
 */

/** The first match wins, so "pending tasks" is `pending` and not `request`. */
const STEMS = {
  pending:
    'pending|remaining|outstanding|to.?do|open (?:task|item)|待办|未尽|待辦|待处理|待處理|待完成|未完|保留|残り|대기|보류|남은|pendient|pendent|attente|ausstehend|offene|sospeso|openstaand|tertunda|ожида|незаверш|невыполн|отлож|оставш',
  current:
    'current|progress|status|done|completed|当前|當前|目前|进展|進行|現在|현재|진행|actual|atual|actuel|en cours|aktuell|attual|corrente|huidig|saat ini|текущ',
  next: 'next|下一|接下来|后续|後續|次の|다음|siguiente|pr[oó]xim|prochain|suivant|nächste|prossim|volgende|berikut|selanjutnya|следующ',
  errors: 'error|fix|problem|issue|blocke|错误|錯誤|问题|エラー|오류|에러|erro|erreur|fehler|fouten|kesalahan|ошибк',
  files: 'file|code|文件|檔案|代码|ファイル|파일|archivo|arquivo|fich|datei|bestand|berkas|файл',
  concepts: 'concept|techn|decision|概念|技术|技術|개념|기술|conceit|konzept|concett|konsep|концеп|поняти|технич',
  context:
    'context|constraint|上下文|背景|语境|脈絡|コンテキスト|コンテクスト|文脈|컨텍스트|맥락|contesto|kontext|konteks|контекст',
  request:
    'request|intent|goal|objecti|task|请求|诉求|請求|需求|意图|意圖|目标|任务|リクエスト|意図|要求|依頼|요청|의도|목표|solicit|petici|pedido|objetiv|demande|requête|anfrage|absicht|ziel|richiesta|verzoek|permintaan|запрос|цель|задач',
} as const

export type Topic = keyof typeof STEMS

const PATTERNS = Object.entries(STEMS).map(([topic, stems]) => ({
  topic: topic as Topic,
  pattern: new RegExp(`(?<![a-z])(?:${stems})`, 'i'),
}))

export function topicOf(heading: string): Topic | undefined {
  return PATTERNS.find(({ pattern }) => pattern.test(heading))?.topic
}
