/** SmolLM2 on a real Ollama of our own, on loopback. The program and the model are fetched on first need. */
import { mkdtempDisposableSync, readFileSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { availableParallelism, tmpdir } from 'node:os'
import { join } from 'node:path'
import { cachedFolder } from '../dsh/cached-folder.ts'
import { USER_CACHE_DIR } from '../paths.ts'
import { runOrThrow } from '../process.ts'
import { startServerProcess } from '../server-process.ts'
import type { ModelServer } from './relay.ts'

export const SIZES: readonly string[] = ['135M', '360M', '1.7B']

const OLLAMA_VERSION = '0.24.0'
const MODELFILE = join(import.meta.dirname, 'Modelfile')
const MODEL_FILES = [
  'config.json',
  'tokenizer.json',
  'tokenizer_config.json',
  'special_tokens_map.json',
  'model.safetensors',
]
const SETUP_TIMEOUT_MS = 3_600_000

async function ollamaProgram(): Promise<string> {
  if (process.env.OLLAMA) return process.env.OLLAMA
  const folder = await cachedFolder(join(USER_CACHE_DIR, `ollama-${OLLAMA_VERSION}`), [], async (staging) => {
    const args = [
      'create',
      '-q',
      '-y',
      '-p',
      join(staging, 'env'),
      '-c',
      'conda-forge',
      `ollama=${OLLAMA_VERSION}=cpu*`,
    ]
    await runOrThrow('micromamba', args, { timeoutMs: SETUP_TIMEOUT_MS }).catch((error: Error) => {
      throw new Error(`Could not get Ollama. Set OLLAMA to its binary, or install micromamba.\n${error.message}`)
    })
  })
  return join(folder, 'env/bin/ollama')
}

/** `env` makes the same program a client of this server. */
async function serve(program: string, models: string): Promise<AsyncDisposable & { env: NodeJS.ProcessEnv }> {
  await using started = new AsyncDisposableStack()
  const env = {
    ...process.env,
    HOME: started.use(mkdtempDisposableSync(join(tmpdir(), 'dsh-ollama-'))).path,
    OLLAMA_HOST: '127.0.0.1:0',
    OLLAMA_MODELS: models,
    OLLAMA_NO_CLOUD: '1',
    OLLAMA_FLASH_ATTENTION: '0',
    OLLAMA_KEEP_ALIVE: '1h',
  }
  const server = await startServerProcess(program, ['serve'], env).catch((error: Error) => {
    throw new Error(`${error.message}\nSet OLLAMA to Ollama's binary.`)
  })
  started.use(server)
  return Object.assign(started.move(), { env: { ...env, OLLAMA_HOST: new URL(server.origin).host } })
}

async function download(url: string, file: string): Promise<void> {
  const response = await fetch(url).catch((error: Error) => {
    throw new Error(`Could not download ${url}: ${String(error.cause ?? error)}`)
  })
  if (!response.ok || response.body === null) throw new Error(`Could not download ${url}: HTTP ${response.status}`)
  await writeFile(file, response.body)
}

/** A model store that holds `model`, quantized to 8 bits. */
function storeWith(program: string, model: string): Promise<string> {
  // Ollama counts the machine's cores, and crawls when this process may use only some of them.
  const threads = availableParallelism()
  return cachedFolder(join(USER_CACHE_DIR, `${model}-${threads}-threads`), [MODELFILE], async (staging) => {
    await using server = await serve(program, staging)
    console.error(`Downloading and importing ${model} into ${USER_CACHE_DIR}, once.`)
    using source = mkdtempDisposableSync(`${staging}-source-`)
    for (const file of MODEL_FILES) {
      await download(`https://huggingface.co/HuggingFaceTB/${model}/resolve/main/${file}`, join(source.path, file))
    }
    await writeFile(
      join(source.path, 'Modelfile'),
      `${readFileSync(MODELFILE, 'utf8')}PARAMETER num_thread ${threads}\n`,
    )
    const options = { cwd: source.path, env: server.env, timeoutMs: SETUP_TIMEOUT_MS }
    await runOrThrow(program, ['create', model, '--quantize', 'q8_0'], options)
  })
}

export async function startSmolLm(size: string): Promise<AsyncDisposable & ModelServer> {
  const model = `SmolLM2-${size}-Instruct`
  const program = await ollamaProgram()
  const server = await serve(program, await storeWith(program, model))
  return Object.assign(server, { baseURL: `http://${server.env.OLLAMA_HOST}/v1`, model })
}
