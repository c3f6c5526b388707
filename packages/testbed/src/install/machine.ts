/** A user's machine in a scratch folder: Node, npm, pnpm and our tarballs, and nothing else of the checkout. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import type { Dsh, Host, Release } from '../dsh/hosts.ts'
import { Sandbox } from '../dsh/sandbox.ts'
import { BIN_DIR, REPO_ROOT } from '../paths.ts'
import { type ProcessOptions, type ProcessResult, runOrThrow, runProcess, toolEnvironment } from '../process.ts'
import { runTaskIn, type TaskRun } from '../scenario.ts'
import { CASES } from '../simulator/cases.ts'
import { startProvider } from '../simulator/provider.ts'
import { packInto } from './pack.ts'

/** A dsh home, and a provider that leaks a tool call as text unless the shim steps in. */
export interface Home extends Disposable {
  sandbox: Sandbox
  /** The machine's environment, with dsh pointed at this home and provider. */
  env: NodeJS.ProcessEnv
  runTask(dsh: Dsh): Promise<TaskRun>
}

/** Every path on it has a space. Dispose to delete it. */
export class Machine implements Disposable {
  readonly root: string = realpathSync(mkdtempSync(join(tmpdir(), 'dsh machine ')))
  /** npm's global prefix. */
  readonly prefix: string = join(this.root, 'global')
  readonly tarballs: string = join(this.root, 'tarballs')
  readonly pnpm: string = join(this.root, 'tools/pnpm')
  readonly env: NodeJS.ProcessEnv

  constructor() {
    const tools = this.folder('tools')
    this.folder('global/lib')
    symlinkSync(process.execPath, join(tools, 'node'))
    writeFileSync(this.pnpm, `#!/bin/sh\nexec "${BIN_DIR}/pnpm" "$@"\n`, { mode: 0o755 })
    // npx keeps a copy of all that it runs, so only the downloads are shared with the real cache.
    const downloads = join(process.env.npm_config_cache ?? join(homedir(), '.npm'), '_cacache')
    mkdirSync(downloads, { recursive: true })
    symlinkSync(downloads, join(this.folder('npm'), '_cacache'))
    const { PATH = '', ...inherited } = toolEnvironment()
    const systemPath = PATH.split(delimiter).filter(
      (dir) => !dir.startsWith(REPO_ROOT) && !dir.includes('node_modules'),
    )
    this.env = {
      ...inherited,
      PATH: [join(this.prefix, 'bin'), tools, ...systemPath].join(delimiter),
      NODE_PATH: undefined,
      npm_command: undefined,
      TARBALLS: this.tarballs,
      DSH_HOME: join(this.root, 'dsh home'),
      DSH_TELEMETRY_DISABLED: '1',
      NODE_COMPILE_CACHE: join(this.root, 'compile cache'),
      npm_config_cache: join(this.root, 'npm'),
      npm_config_prefix: this.prefix,
      npm_config_prefer_offline: 'true',
      npm_config_audit: 'false',
      pnpm_config_prefer_offline: 'true',
    }
  }

  static async withTarballs(): Promise<Machine> {
    const machine = new Machine()
    await packInto(machine.tarballs)
    return machine
  }

  /** With the CLI installed globally, from its tarball. */
  static async withCli(): Promise<Machine> {
    const machine = await Machine.withTarballs()
    await machine.shell('npm install --global "$TARBALLS/dsh-tool-choice-cli.tgz"')
    return machine
  }

  /** Makes the folder, and returns its full path. */
  folder(name: string): string {
    mkdirSync(join(this.root, name), { recursive: true })
    return join(this.root, name)
  }

  /** Makes `host` the machine's `dsh` command. */
  putOnPath({ command }: Host): void {
    const link = join(this.folder('global/bin'), 'dsh')
    rmSync(link, { force: true })
    symlinkSync(command.at(-1) ?? command[0], link)
  }

  /** Resolves to stdout, or rejects at the first command that fails. */
  shell(script: string, options?: ProcessOptions): Promise<string> {
    return runOrThrow('sh', ['-ec', script], { cwd: this.root, env: this.env, ...options })
  }

  /** Runs the globally installed CLI. */
  cli(args: string[], options?: ProcessOptions): Promise<ProcessResult> {
    return runProcess(join(this.prefix, 'bin/dsh-tool-choice'), args, { cwd: this.root, env: this.env, ...options })
  }

  async newHome(release?: Release): Promise<Home> {
    const provider = await startProvider(CASES['llama-cpp'])
    const sandbox = new Sandbox({ baseURL: provider.baseURL, release })
    return {
      sandbox,
      env: Object.assign(sandbox.env, { ...this.env, DSH_HOME: sandbox.home }),
      runTask: (dsh) => runTaskIn(sandbox, dsh, provider.exchanges),
      [Symbol.dispose]: () => {
        sandbox[Symbol.dispose]()
        provider[Symbol.dispose]()
      },
    }
  }

  [Symbol.dispose](): void {
    rmSync(this.root, { recursive: true, force: true })
  }
}
