export const TITLES = [
  'Primary Request and Intent',
  'Key Technical Concepts',
  'Files and Code',
  'Errors and Fixes',
  'Pending Jobs',
  'Current Work',
  'Next Step',
  'Critical Context',
]
export const BODIES = [
  'Fix the flaky login test.',
  'Vitest with fake timers.',
  'src/login.ts: holds the retry loop.',
  '(none)',
  'Update the changelog.',
  'Rewriting the retry loop.',
  'Run the suite again.',
  'The user wants no new dependencies.',
]

export function checkpoint({
  titles = TITLES,
  bodies = BODIES,
  section = (title, body) => `## ${title}\n- ${body}`,
} = {}) {
  return titles.map((title, index) => section(title, bodies[index], index + 1)).join('\n\n')
}

export const SUMMARY = checkpoint()
export const INSTRUCTION = `Condense the conversation. Keep this structure, and do not call any tool.\n\n${checkpoint({
  bodies: TITLES.map((title) => `[notes on ${title}]`),
})}\n\nRules:\n- Keep exact paths.`

export function deepFreeze(value) {
  if (value && typeof value === 'object' && !(value instanceof AbortSignal))
    Object.values(Object.freeze(value)).forEach(deepFreeze)
  return value
}

export const text = (content) => ({ type: 'text', text: content })
export const message = (role, ...content) => deepFreeze({ role, content, source: { kind: 'plugin', plugin: 'test' } })
export const user = (content) => message('user', text(content))
export const said = (content) => deepFreeze({ role: 'user', content: [text(content)], source: { kind: 'user' } })
export const toolTurn = (id, output) => [
  message('assistant', { type: 'tool-call', id, name: 'read', arguments: `{"file_path":"${id}.txt"}` }),
  message('user', { type: 'tool-result', toolCallId: id, content: [text(output)] }),
]
export const longOutput = (lines) =>
  Array.from({ length: lines }, (_, line) => (line ** 7).toString(36).repeat(5)).join('\n')

export const TOOLS = deepFreeze([{ name: 'read', description: 'Read a file', parameters: {} }])

export function compactionRequest(fields = {}) {
  const messages = [said('Fix the flaky login test.'), ...toolTurn('a', longOutput(400)), user(INSTRUCTION)]
  const route = { provider: 'local', model: 'stub' }
  return {
    ...route,
    system: 'You are an agent.',
    tools: TOOLS,
    messages,
    maxTokens: 1000,
    purpose: 'compaction',
    ...fields,
  }
}

/** Stored logs hold this for a compaction that was put off. */
export const POSTPONED =
  'dsh-tool-choice: no summary from local/stub, so the history is kept. Nothing was sent this time [postponed], because a compaction would free too little room yet.'
