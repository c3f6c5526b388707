/** A scratch `DSH_HOME` and working folder whose dsh can reach only one loopback provider. */
import { mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { stringify } from 'yaml'
import { SHIM_ENTRY, USER_CACHE_DIR } from '../paths.ts'
import { type ProcessResult, runProcess, toolEnvironment } from '../process.ts'
import { type Dsh, OLD_RELEASE, type Release } from './hosts.ts'

export type Adapter = 'pi-ai' | 'deepseek'

/** One plugin row of a dsh composition. */
export interface PluginRow {
  id: string
  name: string
  config?: unknown
}

export interface SandboxSettings {
  /** Decides where the settings go. The default is the old release. */
  release?: Release
  adapter?: Adapter
  contextWindow?: number
  /** The session's own, as the model picker sets it. */
  reasoningEffort?: string
  /** Keeps the current release's own compaction settings, with which a small window never compacts. */
  asShipped?: boolean
  /** More settings for the chosen adapter's provider, such as `streamIdleTimeoutMs`. */
  providerSettings?: object
  /** More settings for pi-ai's models, such as `maxTokens` or `input`. */
  modelSettings?: object
}

export interface SandboxOptions extends SandboxSettings {
  /** The provider's base URL, on loopback. */
  baseURL: string
  /** Mounted at home level, for every profile. */
  plugins?: PluginRow[]
}

/** Makes the current release compact when and as the old one does. */
const SMALL_WINDOW_COMPACTION = { headroomTokens: 0, maxTokens: 8192 }
const OUTPUT_CAP = 2048
const ROWS_THAT_CALL_HOME = ['deepseek-account', 'llm-deepseek-account', 'session-telemetry-otel']
const URL_VARIABLES = [
  'DEEPSEEK_BASE_URL',
  'DEEPSEEK_SEARCH_BASE_URL',
  'DEEPSEEK_WEB_API_BASE_URL',
  'DSH_TELEMETRY_OTLP_URL',
  'DSH_PRODUCT_ANALYTICS_OTLP_URL',
]

export function shimRow(config: unknown = {}): PluginRow {
  return { id: 'shim', name: SHIM_ENTRY, config }
}

/** dsh's settings, by the id of the row that takes them. */
function settingsFor(options: SandboxOptions, release: Release): Record<string, object> {
  const {
    baseURL,
    adapter = 'pi-ai',
    contextWindow = 16_384,
    reasoningEffort,
    providerSettings,
    modelSettings,
  } = options
  const models = ['stub', 'org/other'].map((id) => ({ id, contextWindow, maxTokens: OUTPUT_CAP, ...modelSettings }))
  const local = { api: 'openai-completions', baseURL, apiKeyEnv: 'LOCAL_API_KEY', models }
  return {
    'agent-default-model': {
      provider: adapter === 'pi-ai' ? 'local' : 'deepseek-official',
      model: 'stub',
      reasoningEffort,
    },
    'llm-deepseek': {
      defaultContextWindow: contextWindow,
      ...(release !== OLD_RELEASE && { maxTokens: OUTPUT_CAP }),
      ...(adapter === 'deepseek' && providerSettings),
    },
    'llm-pi-ai': { providers: { local: { ...local, ...(adapter === 'pi-ai' && providerSettings) } } },
  }
}

/** Its routes are `local/stub` and `local/org/other` on pi-ai, or `deepseek-official/stub`. Dispose to delete it. */
export class Sandbox implements Disposable {
  readonly root: string = realpathSync(mkdtempSync(join(tmpdir(), 'dsh-sandbox-')))
  readonly home: string = join(this.root, 'home')
  readonly cwd: string = join(this.root, 'project')
  readonly env: NodeJS.ProcessEnv
  readonly release: Release
  /** The config that `compaction-basic` gets, if any. */
  readonly compaction: object | undefined
  /** The current release takes its settings as the first rows of `cordis.patch.yml`. */
  readonly #settingsRows: object[] = []

  constructor(options: SandboxOptions) {
    this.release = options.release ?? OLD_RELEASE
    this.compaction = this.release === OLD_RELEASE || options.asShipped ? undefined : SMALL_WINDOW_COMPACTION
    this.env = {
      ...toolEnvironment(),
      ...Object.fromEntries(URL_VARIABLES.map((name) => [name, options.baseURL])),
      DSH_HOME: this.home,
      DSH_TELEMETRY_DISABLED: '1',
      DEEPSEEK_API_KEY: 'dummy',
      LOCAL_API_KEY: 'dummy',
      NODE_COMPILE_CACHE: join(USER_CACHE_DIR, 'node'),
    }
    mkdirSync(this.cwd)
    const settings = settingsFor(options, this.release)
    if (this.compaction) settings['compaction-basic'] = this.compaction
    if (this.release === OLD_RELEASE) this.writeHomeFile('settings.yaml', stringify(settings))
    else {
      this.#settingsRows.push(
        ...Object.entries(settings).map(([id, config]) => ({ id, config })),
        ...ROWS_THAT_CALL_HOME.map((id) => ({ id, disabled: true })),
      )
    }
    this.setPlugins(options.plugins ?? [])
  }

  /** Returns the file's full path. For `cordis.patch.yml` use `setPatch`, which keeps the settings. */
  writeHomeFile(name: string, content: string): string {
    const path = join(this.home, name)
    mkdirSync(dirname(path), { recursive: true })
    // dsh's watcher misses an edit if it reads the file while that is still empty.
    writeFileSync(`${path}.new`, content)
    renameSync(`${path}.new`, path)
    return path
  }

  /** Sets the user's part of the home's `cordis.patch.yml`: rows, or a YAML block list as it was typed. */
  setPatch(rows: object[] | string): void {
    const parts = [this.#settingsRows, rows].filter((part) => part.length > 0)
    const text = parts.map((part) => (typeof part === 'string' ? part : stringify(part))).join('')
    this.writeHomeFile('cordis.patch.yml', text || '[]\n')
  }

  setPlugins(plugins: PluginRow[]): void {
    this.setPatch(plugins.length > 0 ? [{ insert: plugins }] : [])
  }

  /** The program and its arguments. */
  commandFor(dsh: Dsh, args: string[]): [string, string[]] {
    if (typeof dsh === 'string') return [process.execPath, [dsh, ...args]]
    if (dsh.release !== this.release) throw new Error(`dsh ${dsh.release} needs a sandbox with that \`release\``)
    const [program, ...leading] = dsh.command
    return [program, [...leading, ...args]]
  }

  /** Runs dsh to its end. */
  dsh(dsh: Dsh, args: string[], timeoutMs?: number): Promise<ProcessResult> {
    return runProcess(...this.commandFor(dsh, args), { cwd: this.cwd, env: this.env, timeoutMs })
  }

  [Symbol.dispose](): void {
    rmSync(this.root, { recursive: true, force: true })
  }
}
