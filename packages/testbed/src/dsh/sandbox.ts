/** A scratch `DSH_HOME` and working folder whose dsh can reach only one loopback provider. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { stringify } from 'yaml'
import { REPO_ROOT, SHIM_ENTRY } from '../paths.ts'
import { type ProcessResult, runProcess, toolEnvironment } from '../process.ts'

export type Adapter = 'pi-ai' | 'deepseek'

/** One plugin row of a dsh composition. */
export interface PluginRow {
  id: string
  name: string
  config?: unknown
}

export interface SandboxOptions {
  /** An OpenAI-compatible base URL on loopback. */
  baseURL: string
  adapter?: Adapter
  contextWindow?: number
  /** Mounted at home level, for every profile. */
  plugins?: PluginRow[]
}

export function shimRow(config: unknown = {}): PluginRow {
  return { id: 'shim', name: SHIM_ENTRY, config }
}

/** Its routes are `local/stub` and `local/org/other` on pi-ai, or `deepseek-official/stub`. Dispose to delete it. */
export class Sandbox implements Disposable {
  readonly root: string = realpathSync(mkdtempSync(join(tmpdir(), 'dsh-sandbox-')))
  readonly home: string = join(this.root, 'home')
  readonly cwd: string = join(this.root, 'project')
  readonly env: NodeJS.ProcessEnv

  constructor({ baseURL, adapter = 'pi-ai', contextWindow = 16_384, plugins = [] }: SandboxOptions) {
    this.env = {
      ...toolEnvironment(),
      DSH_HOME: this.home,
      DSH_TELEMETRY_DISABLED: '1',
      DEEPSEEK_API_KEY: 'dummy',
      DEEPSEEK_BASE_URL: baseURL,
      DEEPSEEK_SEARCH_BASE_URL: baseURL,
      LOCAL_API_KEY: 'dummy',
      NODE_COMPILE_CACHE: join(REPO_ROOT, 'node_modules/.cache/node'),
    }
    mkdirSync(this.cwd)
    const models = ['stub', 'org/other'].map((id) => ({ id, contextWindow, maxTokens: 2048 }))
    const settings = {
      'agent-default-model': { provider: adapter === 'pi-ai' ? 'local' : 'deepseek-official', model: 'stub' },
      'llm-deepseek': { defaultContextWindow: contextWindow },
      'llm-pi-ai': { providers: { local: { api: 'openai-completions', baseURL, apiKeyEnv: 'LOCAL_API_KEY', models } } },
    }
    this.writeHomeFile('settings.yaml', stringify(settings))
    this.setPlugins(plugins)
  }

  /** Returns the file's full path. */
  writeHomeFile(name: string, content: string): string {
    const path = join(this.home, name)
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, content)
    return path
  }

  setPlugins(plugins: PluginRow[]): void {
    this.writeHomeFile('cordis.patch.yml', stringify(plugins.length > 0 ? [{ insert: plugins }] : []))
  }

  /** Runs the dsh script `entry` to its end. */
  dsh(entry: string, args: string[], timeoutMs?: number): Promise<ProcessResult> {
    return runProcess(process.execPath, [entry, ...args], { cwd: this.cwd, env: this.env, timeoutMs })
  }

  [Symbol.dispose](): void {
    rmSync(this.root, { recursive: true, force: true })
  }
}
