/**
 * A constructed model. Its one block is all zeros, so the next token depends on the last one alone, while attention and
 * the server's cache still run. After any prompt it calls `read`; its second choice is a fixed summary.
 */
import { summarize } from '../../simulator/task.ts'
import { encodeGguf, type Tensor } from './gguf.ts'
import { baseVocabulary, spell } from './vocabulary.ts'

export const CALL_TOKEN = '<tool_call>'
export const FILE_READ = 'next.js'
export const SUMMARY: string = summarize('')

export interface ConstructedModel {
  gguf: Buffer
  /** A `logit_bias` that makes the summary its first choice. */
  preferSummary: Record<number, number>
}

const WIDTH = 8
const END_OF_TURN = '<|im_end|>'
const CALL_END = '</tool_call>'
const CALL_BODY = `\n{"name": "read", "arguments": {"file_path": "${FILE_READ}"}}\n`
const LOGIT = { summary: 20, call: 30, certain: 60 }
const TOKEN_TYPE = { normal: 1, control: 3, printed: 4 }

const CHAT_TEMPLATE = `
{%- if effort %}{{- 'Reasoning effort: ' + effort + '\\n' }}{%- endif %}
{%- for message in messages %}
  {{- '<|im_start|>' + message.role + '\\n' }}
  {%- if message.content %}{{- message.content }}{%- endif %}
  {%- if loop.first and tools %}
    {{- '\\n\\nTools, called as JSON between ${CALL_TOKEN} and ${CALL_END}:' }}
    {%- for tool in tools %}{{- '\\n' + (tool | tojson) }}{%- endfor %}
  {%- endif %}
  {%- for call in message.tool_calls or [] %}
    {{- '${CALL_TOKEN}\\n{"name": "' + call.function.name + '", "arguments": ' }}
    {{- (call.function.arguments | tojson) + '}\\n${CALL_END}' }}
  {%- endfor %}
  {{- '${END_OF_TURN}\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{- '<|im_start|>assistant\\n' }}{%- endif %}`

/** Each has a state of its own, and is followed by one token for certain. No merge leads to the two phrases. */
const CHAIN: [token: string, next: string][] = [
  [CALL_TOKEN, spell(CALL_BODY)],
  [spell(CALL_BODY), CALL_END],
  [CALL_END, END_OF_TURN],
  [spell(SUMMARY), END_OF_TURN],
]

function tensor(shape: number[], fill = 0): Tensor {
  return { shape, data: new Float32Array(shape.reduce((size, length) => size * length)).fill(fill) }
}

function tensorsFor(tokens: string[]): Record<string, Tensor> {
  const embedding = tensor([WIDTH, tokens.length])
  const output = tensor([WIDTH, tokens.length])
  const stateOf = (token: string): number => CHAIN.findIndex(([link]) => link === token) + 1
  tokens.forEach((token, id) => (embedding.data[id * WIDTH + stateOf(token)] = 1))
  // The output norm scales a one-hot state by the root of its width.
  const follow = (state: number, next: string, logit: number): void => {
    output.data[tokens.indexOf(next) * WIDTH + state] = logit / Math.sqrt(WIDTH)
  }
  follow(0, CALL_TOKEN, LOGIT.call)
  follow(0, spell(SUMMARY), LOGIT.summary)
  for (const [token, next] of CHAIN) follow(stateOf(token), next, LOGIT.certain)

  const norms = ['output_norm', 'blk.0.attn_norm', 'blk.0.ffn_norm']
  const zeros = ['attn_q', 'attn_k', 'attn_v', 'attn_output', 'ffn_gate', 'ffn_up', 'ffn_down']
  return Object.fromEntries([
    ['token_embd.weight', embedding],
    ['output.weight', output],
    ...norms.map((name) => [`${name}.weight`, tensor([WIDTH], 1)]),
    ...zeros.map((name) => [`blk.0.${name}.weight`, tensor([WIDTH, WIDTH])]),
  ])
}

export function constructModel(): ConstructedModel {
  const { tokens: base, merges } = baseVocabulary()
  const added = new Map([
    ['<|im_start|>', TOKEN_TYPE.control],
    [END_OF_TURN, TOKEN_TYPE.control],
    [CALL_TOKEN, TOKEN_TYPE.printed],
    [CALL_END, TOKEN_TYPE.printed],
    [spell(CALL_BODY), TOKEN_TYPE.normal],
    [spell(SUMMARY), TOKEN_TYPE.normal],
  ])
  const tokens = [...base, ...added.keys()]
  const metadata = {
    'general.architecture': 'llama',
    'general.name': 'constructed',
    'llama.context_length': 131_072,
    'llama.embedding_length': WIDTH,
    'llama.feed_forward_length': WIDTH,
    'llama.block_count': 1,
    'llama.attention.head_count': 1,
    'llama.attention.layer_norm_rms_epsilon': { float: 1e-6 },
    'tokenizer.ggml.model': 'gpt2',
    // Llama 3 splits words by cl100k_base's pattern.
    'tokenizer.ggml.pre': 'llama-bpe',
    'tokenizer.ggml.tokens': tokens,
    'tokenizer.ggml.token_type': Int32Array.from(tokens, (token) => added.get(token) ?? TOKEN_TYPE.normal),
    'tokenizer.ggml.merges': merges,
    'tokenizer.ggml.eos_token_id': tokens.indexOf(END_OF_TURN),
    'tokenizer.ggml.add_bos_token': false,
    'tokenizer.chat_template': CHAT_TEMPLATE,
  }
  const preferSummary = { [tokens.indexOf(spell(SUMMARY))]: 2 * (LOGIT.call - LOGIT.summary) }
  return { gguf: encodeGguf(metadata, tensorsFor(tokens)), preferSummary }
}
