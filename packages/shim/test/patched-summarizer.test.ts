/** The patched summarizer checks replies too, so the two must agree on what a summary is. */
import Engine from '@deepseek-ai/dsh-compaction-basic'
import { expect, test } from 'vitest'
import { SUMMARY, text, TOOLS, user } from './fixtures.ts'
import { inTurn, startHost } from './host.ts'
import { MARKUP, REAL_SUMMARIES } from './replies.ts'

function summarize({ ctx }) {
  const config = { summarizationProvider: 'local', summarizationModel: 'stub', maxTokens: 1000 }
  const agent = { options: {}, session: { requestHeader: () => undefined } }
  return Engine.prototype.summarize.call({ ctx, config }, { tools: TOOLS, messages: [user('Go')] }, agent)
}

async function withoutShim(answer) {
  const host = await startHost(answer)
  await host.fiber.dispose()
  return host
}

test.each(Object.entries(REAL_SUMMARIES))(
  'commits a real summary, with or without the shim: %s',
  async (_, summary) => {
    const host = await startHost(() => ({ text: summary }))
    expect((await summarize(host)).summary).toEqual([text(summary)])
    expect(host.requests).toHaveLength(1)
    await host.fiber.dispose()
    expect((await summarize(host)).summary).toEqual([text(summary)])
  },
)

test.each([...MARKUP, `<tool_call>write<arg_value>\n${SUMMARY}`])('alone, it commits no markup: %#', async (markup) => {
  for (const reply of [markup, `Saving. ${markup}`]) {
    await expect(summarize(await withoutShim(() => ({ text: reply })))).rejects.toThrow(/tool-call markup/)
  }
})

test('alone, it takes no outline in the reasoning for a checkpoint', async () => {
  const host = await withoutShim(inTurn({ text: `<think>\n${SUMMARY}</think>Let me check the file.` }))
  expect((await summarize(host)).summary).toEqual([text(SUMMARY)])
  expect(host.takeForms()).toEqual(['none', 'plain'])
})
