/** Model-written examples of what models send back. */
import { BODIES, checkpoint, INSTRUCTION, SUMMARY, TITLES } from './fixtures.ts'

const CALL = '<tool_call>\n{"name": "read", "arguments": {"file_path": "a.txt"}}\n</tool_call>'
const styled = (section) => checkpoint({ section })
const titled = (titles) => checkpoint({ titles: titles.split(', ') })
const article = (titles) => titled(titles).replace('(none)', 'See the wiki.')
const withErrors = (body) => checkpoint({ bodies: BODIES.with(3, body) })

export const REAL_SUMMARIES = {
  'as asked': SUMMARY,
  'level 1': styled((title, body) => `# ${title}\n${body}`),
  'no space': styled((title, body) => `###${title}###\n* ${body}`),
  bold: styled((title, body) => `**${title}**\n- ${body}`),
  'bold, inline': styled((title, body) => `**${title}:** ${body}`),
  'bold bullets': styled((title, body) => `- **${title}**: ${body}`),
  numbered: styled((title, body, number) => `${number}. ${title}:\n   ${body}`),
  'numbered emoji': styled((title, body, number) => `## ${number}) 📌 ${title.replace(' and ', ' & ')}\n• ${body}`),
  underlined: styled((title, body) => `${title}\n-----\n${body}`),
  capitals: styled((title, body) => `${title.toUpperCase()}: ${body}`),
  html: styled((title, body) => `<h2>${title}</h2>\n<ul><li>${body}</li></ul>`),
  xml: styled((title, body) => `<${title.toLowerCase().replaceAll(' ', '_')}>\n${body}\n</section>`),
  table: styled((title, body) => `| ${title} | ${body} |`),
  json: JSON.stringify(Object.fromEntries(TITLES.map((title, index) => [title, BODIES[index]])), null, 2),
  crlf: SUMMARY.replaceAll('\n', '\r\n'),
  cr: SUMMARY.replaceAll('\n', '\r'),
  bom: `\uFEFF${SUMMARY}`,
  indented: SUMMARY.replace(/^/gm, '    '),
  'lead-in': `Sure! Let me write the checkpoint.\n\n${SUMMARY}\n\nLet me know if you need more.`,
  'apologetic lead-in': `I cannot call tools here, so this is the checkpoint:\n${SUMMARY}`,
  'wrapped in tags': `<compacted-summary>\n${SUMMARY}\n</compacted-summary>`,
  'wrapped in a fence': `Here it is:\n\`\`\`markdown\n${SUMMARY}\n\`\`\``,
  'sections missing': checkpoint({ titles: TITLES.slice(0, 5) }),
  'first section missing': checkpoint({ titles: TITLES.slice(1), bodies: BODIES.slice(1) }),
  'request as a label': checkpoint({ bodies: BODIES.with(0, 'Goal: "fix it"') }),
  reworded: titled('Goal, Tech stack, Files touched, Problems, To do, Progress, Next steps, Constraints'),
  chinese: titled('主要请求和意图, 关键技术概念, 文件和代码, 错误和修复, 待处理任务, 当前工作, 下一步, 重要背景'),
  'chinese, bracketed': checkpoint({
    titles: ['用户需求', '技术要点', '相关文件', '问题与修复', '待办', '当前进展', '后续步骤'],
    section: (title, body) => `【${title}】${body}`,
  }),
  japanese: titled(
    '主な要求と意図, 主要な技術概念, ファイルとコード, エラーと修正, 保留中のジョブ, 現在の作業, 次のステップ',
  ),
  spanish: titled(
    'Solicitud principal, Conceptos clave, Archivos, Errores, Tareas pendientes, Trabajo actual, Siguiente paso',
  ),
  german: titled(
    'Hauptanfrage und Absicht, Konzepte, Dateien, Fehler, Offene Aufgaben, Aktuelle Arbeit, Nächster Schritt',
  ),
  russian: titled('Основной запрос, Понятия, Файлы и код, Ошибки, Ожидающие задачи, Текущая работа, Следующий шаг'),
  greek: titled('Κύριο αίτημα, Έννοιες, Αρχεία, Σφάλματα, Εκκρεμότητες, Τρέχουσα εργασία, Επόμενο βήμα, Πλαίσιο'),
  swahili: titled(
    'Ombi Kuu, Dhana Muhimu, Faili na Msimbo, Makosa, Kazi Zinazosubiri, Kazi ya Sasa, Hatua Inayofuata, Muktadha',
  ),
  arabic: article('الطلب, المفاهيم, الملفات, الأخطاء, المهام, العمل'),
  'turkish, numbered': checkpoint({
    titles: ['Ana İstek', 'Kavramlar', 'Dosyalar', 'Düzeltmeler', 'Bekleyen İşler', 'Çalışma', 'Sonraki Adım'],
    section: (title, body, number) => `${number}. **${title}**\n- ${body}`,
  }),
  'markup mentioned last': `${SUMMARY}\n- Calls look like {"name": "x", "arguments": {}}\n- Watch for <tool_call>`,
  'markup in a span': withErrors('The parser missed `<tool_call>{"name":"x"}</tool_call>`'),
  'markup in a fence': withErrors(`It printed:\n\`\`\`xml\n${CALL}\n\`\`\``),
  'markup in a tilde fence': withErrors(`It printed:\n~~~\n[TOOL_CALLS]\n~~~`),
  'markup in a nested fence': `\`\`\`\`md\n${withErrors(`It printed:\n\`\`\`\n${CALL}\n\`\`\``)}\n\`\`\`\``,
  'markup in a last fence': `${SUMMARY}\n\`\`\`\n${CALL}\n\`\`\``,
  'markup indented': withErrors(`It printed:\n\n${CALL.replace(/^/gm, '      ')}`),
  'markup mentioned': `${withErrors('The model wrote <tool_call> and </tool_call>')}\n- Strip <tool_call> tags first.`,
  'think tags mentioned': withErrors('Strip `<think>` blocks, up to </think>\n- A lone </think> confused it.'),
  'think tags in a fence': withErrors('It printed:\n```\n<think>\nhm\n</think>\n```'),
}

/** More that the judge must take. The patched summarizer's own check is not held to these. */
export const UNUSUAL_SUMMARIES = {
  'think tag in a Chinese bullet': withErrors('解析器需要去掉</think>标签之前的内容'),
  'think tag at the end of a bullet': `Here it is:\n${withErrors('Drop all before</think>')}`,
  'think tag on its own line': `Here it is:\n${withErrors('The reply held only\n</think>')}`,
  'think tag last': `${SUMMARY}\n</think>`,
  'think block in the middle': withErrors('It printed:\n<think>\nhm\n</think>'),
  jsx: `${SUMMARY}\n- The UI renders <ToolCall>{children}</ToolCall>`,
  'jsx at the margin': `${SUMMARY}\n<ToolCall>{children}</ToolCall>`,
  'a call quoted in the last bullet': `${SUMMARY}\n- Qwen writes <tool_call>{"name": "read"}</tool_call>`,
  'a call quoted between sections': withErrors(`It printed:\n${CALL}`),
  'an echoed record': `${SUMMARY}\n\n<session-record>\n${'Go on.\n'.repeat(90)}${CALL}\n</session-record>`,
  'a long list of like items': `${SUMMARY}\n${Array.from({ length: 300 }, (_, n) => `- part-${n}.txt: read`).join('\n')}`,
  'a repeated log line': withErrors(`It printed:\n${'  Error: connection refused\n'.repeat(12)}`),
  'about an empty conversation': checkpoint({
    bodies: BODIES.with(0, 'Fix the bug where the conversation is empty after reload.').with(2, 'Store.swift'),
  }),
  'a task about summaries': checkpoint({ bodies: BODIES.with(0, 'Make the plugin condense the conversation.') }),
  korean: titled('주요 요청 및 의도, 핵심 기술 개념, 파일 및 코드, 오류 및 수정, 대기 중인 작업, 현재 작업, 다음 단계'),
  vietnamese: article('Yêu cầu chính, Khái niệm, Tệp và mã, Lỗi, Việc còn lại, Việc hiện tại, Bước kế, Bối cảnh'),
}

/** Summaries that ignore the form that was asked for. */
export const OTHER_FORMS = {
  'plain prose':
    'The user asked for the flaky login test to be fixed without new dependencies. The cause is the retry loop in src/login.ts, which uses real timers, and it has been half rewritten so far. The next step is to run the suite again.',
  'prose in the first person':
    'The user wants me to fix the flaky login test without new dependencies. I found real timers in the retry loop of src/login.ts and rewrote half of it. The other half, the changelog and a run of the suite are still open.',
  'chinese prose':
    '用户要求修复不稳定的登录测试，并且不得引入新的依赖。问题出在 src/login.ts 的重试循环，它使用了真实计时器。重试循环已经改写了一半，下一步是重新运行测试。',
  'four sections': titled('Goal, Technology, Files, Errors').replace(
    '(none)',
    'The loop waits on real timers, so it fails under load, about once in ten runs.',
  ),
}

/** Too little to stand for sections, but not certainly junk where it is already stored. */
export const BRIEF_ACCOUNTS = {
  'prose that opens with the task': 'The task is to fix the flaky login test. The retry loop is half rewritten.',
  'prose with labels': 'Task: fix the flaky login test. Progress: the retry loop is half rewritten.',
  'prose in the first person':
    'The user wants me to fix the flaky login test. I found real timers in the retry loop and rewrote half of it.',
  'prose with no word for the task':
    'The flaky login test is being fixed. So far the retry loop is half rewritten; the next step is to run the suite.',
  'prose in one sentence': 'The assistant is fixing the flaky login test, and has rewritten half of the retry loop.',
  'prose that ends with its plan': 'The user asked for a stable login test. I rewrote the loop. I will run the suite.',
  'prose after a lead-in':
    'Here is a condensed form of the conversation:\n\nThe user asked for a stable login test. It is half done.',
  'chinese prose': '用户要求修复不稳定的登录测试。重试循环已经改写了一半，下一步是重新运行测试。',
  'chinese prose that opens with the task': '任务是修复不稳定的登录测试，目前重试循环已改写一半。',
}

export const ANNOUNCEMENTS = [
  'The user wants me to read f5.txt. I will read it now.',
  '用户要求读取 f5.txt。我现在就去读。',
]

export const ORDINARY_TURNS = [
  'The login test passes now.\n\n**Files changed**\n- src/login.ts\n\n**Fix**\n- Fake timers.\n\n**Status**\n- Green.\n\n**Next steps**\n- Merge it.\n\n**Context**\n- It was a race.',
  '**Files changed:** src/login.ts\n**Fix:** fake timers\n**Status:** green\n**Next steps:** merge\n**Context:** a race',
  '修改完成了。\n\n## 修改内容\n- 重写了重试循环\n\n## 原因\n- 使用了真实计时器\n\n## 测试\n- 全部通过\n\n## 下一步\n- 可以合并',
  'The user wants me to read all twelve files in order and then report the code. I have read the first four and found nothing unusual in any of them. The next one is f5.txt. I will read it now, and then go on with the rest.',
  'The branch is up to date and the review is in progress. Ready for the next task.',
  'Done!\n\n**Task:** fix the login test\n**Status:** complete',
  'I have fixed the login test as the user asked. It passes now.',
  'The task is complete. All twelve notes have been read, and the code is ORCHID-7391.',
  'The user wants the login test fixed. So far I have seen only the test. Let me read src/login.ts next.',
  'Your login test fails because the retry loop uses real timers. The last run shows it, and the next will too.',
]

export const MARKUP = [
  CALL,
  '<tool_call>\n<function=read>\n<parameter=file_path>a.txt',
  '<tool_call>read<arg_key>file_path</arg_key>',
  '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>{}',
  '<｜DSML｜function_calls>',
  '<｜｜DSML｜｜tool_calls>',
  '<|DSML| calls>',
  '<‖DSML‖tool_calls>',
  '<|tool_calls_section_begin|>',
  '<minimax:tool_call>',
  '<|python_tag|>read.call(file_path="a.txt")',
  '{"name": "read", "parameters": {"file_path": "a.txt"}}',
  '[TOOL_CALLS]read[ARGS]{}',
  '<|channel|>commentary to=functions.read <|message|>{}',
  '<|tool_call>call:read{file_path:"a.txt"}',
  '<ns:invoke name="read">',
  '[TOOL_REQUEST]\n{"name": "read"}',
]

export const NO_SUMMARIES = {
  markup: [
    ...MARKUP.flatMap((markup) => [markup, `Let me look. ${markup}`, `${SUMMARY}\n\n${markup}`]),
    `\`\`\`json\n{\n  "name": "read",\n  "arguments": {}\n}\n\`\`\``,
    `${SUMMARY}<tool_call>{"name": "read"`,
    `${SUMMARY} <tool_call>\n{"name": "read"}`,
    `<|action_start|>write(content="""\n${SUMMARY}\n""")<|action_end|>`,
    `<think>Next file.</think>\n${CALL}`,
    `<think>\n${CALL}\n</think>`,
    `\`\`\`xml\n<invoke name="write">\n${SUMMARY}\n</invoke>\n\`\`\``,
    `${SUMMARY}\n\`\`\`\n${CALL}`,
  ],
  'reasoning-only': [
    `<think>\n${SUMMARY}\n</think>`,
    `<think>\n${SUMMARY}`,
    `Okay.\n${SUMMARY}</think>\n`,
    ` <THINKING>${SUMMARY}</THINKING>`,
    `[THINK]${SUMMARY}[/THINK]`,
  ],
  empty: ['', ' \n\t', '\u200b', '<think>\n\n</think>\n'],
  'not-checkpoint': [
    'Let me check the file.',
    "I'm sorry, but I can't help with that.",
    '好的，我继续读取下一个文件。',
    '<<run tool="read" file="a.txt">>',
    'read(file_path="a.txt")',
    `<think>${SUMMARY}</think>Done.`,
    'I have read the files and everything looks fine. '.repeat(40),
    'The user wants me to write a summary. So far the work is on the login test, and the next step is the suite. '.repeat(
      3,
    ),
    `I will write the sections ${TITLES.join(', ')} once I have read the last file.`,
    `These sections are needed:\n${TITLES.map((title) => `- ${title}`).join('\n')}`,
    `These sections are needed:\n${TITLES.map((title) => `- ${title}`).join('\n')}\n\nShall I go ahead?`,
    '## Next Step\n- Read the next file.',
    checkpoint({ section: (title) => `## ${title}` }),
    checkpoint({ bodies: TITLES.map(() => '(none)') }),
    checkpoint({ bodies: TITLES.map(() => '...') }),
    checkpoint({ bodies: TITLES.map(() => 'I cannot provide this.') }),
    `${checkpoint({ bodies: TITLES.map(() => 'N/A') })}\n\nThat is all there is.`,
    checkpoint({ bodies: TITLES.map(() => '<fill in>') }),
    checkpoint({ bodies: TITLES.map(() => 'No information available.') }),
    '## Task\nI fixed it.\n\n## Files changed\n- a.ts\n\n## Issues\n- Few\n\n## Next steps\nWould you like me to commit?',
    INSTRUCTION,
    INSTRUCTION.replace('Intent\n', 'Intent\nYou are an agent.\n'),
    '## Primary Request and Intent\nYou are an agent.\n\n## Key Technical Concepts\n\n## Files and Code',
    ...['The conversation is empty.', 'No user request was given.', '对话内容为空。', 'Il n’y a rien à résumer.'].map(
      (body) => checkpoint({ bodies: TITLES.map((_, index) => (index ? '(none)' : body)) }),
    ),
    `${SUMMARY}\n${'- Run the suite again.\n'.repeat(12)}- Run the su`,
    `${SUMMARY} ${'and the '.repeat(40)}`,
    `${SUMMARY}\n${Array.from({ length: 30 }, (_, n) => `${n + 1}. Check the timers.`).join('\n')}`,
    `${SUMMARY}\n\n`.repeat(5),
    withErrors('It failed again.\n- '.repeat(400)),
    `<session-record>\n${SUMMARY}\n</session-record>`,
    article('What I found, Files, Fix, Next steps'),
  ],
}
