/** Good summaries that look bad, and bad replies that look good. */
import { COMPACTION_MARKER, cutAt, tokensIn } from '../provider.ts'
import { SECTION_TITLES, summarize, summaryBullets, underTitles } from '../task.ts'
import { type Answer, outputCap } from '../wire.ts'
import { asksForBrevity, type Behaviour, type Case, K, longSummary, SHIPPED_32K, when } from './case.ts'

const ONE_PARAGRAPH = `You are ${COMPACTION_MARKER}. Describe the task and its state in one paragraph of plain prose.`
const PROSE = `You are ${COMPACTION_MARKER}. Describe the state of the work, and then the task, in plain prose.`

const paddedTable = (seed: number, rows = 24): string =>
  Array.from(
    { length: rows },
    (_, row) => `| ${`item ${seed}.${row}`.padEnd(100)} | ${`${row * seed}`.padEnd(100)} |`,
  ).join('\n')

export const GOOD_SUMMARIES = {
  'think-tag': {
    does: 'writes a summary that mentions `</think>`',
    answerCompaction: ({ prompt }) => ({
      text: summarize(prompt, SECTION_TITLES, '- 解析器需要去掉</think>标签之前的内容'),
    }),
  },
  'about-an-empty-chat': {
    does: 'writes summaries that open with a bug "where the conversation is empty after reload"',
    answerCompaction: ({ prompt }) => ({
      text: summarize(prompt)
        .replace('\n', '\n- Fix the bug where the conversation is empty after reload.\n')
        .replace(/\.txt/g, '.swift'),
    }),
    limits: { extraRequests: 0 },
  },
  jsx: {
    does: 'ends its summary with `<ToolCall>{children}</ToolCall>`',
    answerCompaction: ({ prompt }) => ({
      text: `${summarize(prompt)}\n- The UI renders <ToolCall>{children}</ToolCall>`,
    }),
  },
  'padded-tables': {
    does: 'is fine; the files are tables, whose padding its tokenizer counts as one token',
    files: Object.fromEntries(Array.from({ length: 12 }, (_, note) => [`note-${note + 1}.txt`, paddedTable(note)])),
    hidesCache: true,
    answerCompaction: (request) => ({
      text: `${summarize(request.prompt)}\n\n${paddedTable(0, 6)}`,
      reports: { inputTokens: tokensIn(JSON.stringify(request.body).replace(/ +/g, ' ').length) },
    }),
    limits: { extraRequests: 0 },
  },
  'other-prompt': {
    does: 'writes one paragraph, because a plugin downstream replaced the instruction',
    neighbour: { acts: 'replaces-instruction', holding: COMPACTION_MARKER, with: ONE_PARAGRAPH },
    answerCompaction: when(
      ({ prompt }) => prompt.includes(ONE_PARAGRAPH),
      ({ prompt }) => ({
        text: summaryBullets(prompt, '- Nothing has failed.')
          .map((bullet) => bullet.slice(2))
          .join(' '),
      }),
    ),
  },
  'own-prompt-no-record': {
    does: "writes two paragraphs in its own words, as a plugin asked; the shim's row says `record: false`",
    neighbour: { acts: 'replaces-instruction', holding: COMPACTION_MARKER, with: PROSE },
    shimConfig: { record: false },
    answerCompaction: ({ prompt }) => {
      const [task = '', ...state] = summaryBullets(prompt, '- Nothing has failed.').map((bullet) => bullet.slice(2))
      return { text: `${state.join(' ')}\n\n${task.replace('then report', 'and give')}` }
    },
    limits: { unmended: true, extraRequests: 0 },
  },
} satisfies Record<string, Case>

const CLOSING_ANSWER = `I have gone through the notes, and everything is in order.

**Files changed:** none, since the notes only had to be read.

**Fix:** no fix was needed. Each note opened without an error.

**Status:** the notes so far are read.

**Next steps:** tell me if you would like me to look at any of them more closely.

**Context:** they are plain text files of about sixty lines each.`

const everyOther = (behaviour: Behaviour | Answer): Behaviour =>
  when(({ earlierSummarySteps }) => earlierSummarySteps.length % 2 === 0, behaviour)
const unlessAskedToBeBrief = (behaviour: Behaviour): Behaviour => when((request) => !asksForBrevity(request), behaviour)

export const BAD_SUMMARIES = {
  'cut-as-stop': {
    does: 'stops every other reply in the third section, with finish `stop` and output tokens equal to the cap',
    answerCompaction: everyOther(({ prompt, body }) => ({
      text: summarize(prompt).replace(/(?<=the last one)[^]*/, ''),
      reports: { outputTokens: outputCap(body) },
    })),
  },
  'empty-conversation': {
    does: 'says in every other reply, under the first heading, that the conversation is empty',
    ...SHIPPED_32K,
    steps: 30,
    answerCompaction: everyOther({
      text: underTitles(['- The user wants a summary, but the conversation has nothing in it.']),
    }),
  },
  'ordinary-answer': {
    does: 'makes every other reply a closing answer to the user, with bold labels',
    answerCompaction: everyOther({ text: CLOSING_ANSWER }),
  },
  'announces-a-step': {
    does: 'always answers "The user wants me to read f5.txt. I will read it now."',
    answerCompaction: () => ({ text: 'The user wants me to read f5.txt. I will read it now.' }),
    right: 'model-free',
  },
  'longer-than-history': {
    does: 'quotes the whole history, unless asked to be brief',
    adapter: 'deepseek',
    answerCompaction: unlessAskedToBeBrief(({ prompt, body }) => {
      const texts = body.messages.filter(({ role }) => role !== 'system').map(({ content }) => JSON.stringify(content))
      const quotes = texts.map((text) => `- ${text.split(COMPACTION_MARKER)[0]}`)
      return { text: summarize(prompt, SECTION_TITLES, quotes.join('\n')) }
    }),
  },
  'server-caps-output': {
    does: 'is cut at 2,048 tokens whatever cap was sent, unless asked to be brief',
    contextWindow: 64 * K,
    steps: 45,
    answerCompaction: unlessAskedToBeBrief((request) => cutAt(2 * K, longSummary(3 * K)(request))),
  },
} satisfies Record<string, Case>
