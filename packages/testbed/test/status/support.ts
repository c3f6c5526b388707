import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, vi } from 'vitest'
import { findDsh } from '../../../cli/src/install/locate.ts'
import { inspect } from '../../../cli/src/patching/inspect.ts'
import { readPatchSets } from '../../../cli/src/patching/patch-sets.ts'
import { readStatus } from '../../../cli/src/status/status.ts'
import { hostFor, type Release } from '../../src/dsh/hosts.ts'
import { Sandbox, type SandboxSettings } from '../../src/dsh/sandbox.ts'
import { REPO_ROOT, SHIM_DIR } from '../../src/paths.ts'
import { runTaskIn } from '../../src/scenario.ts'
import { CASES } from '../../src/simulator/cases.ts'
import { startProvider } from '../../src/simulator/provider.ts'
import { inProcess } from './in-process-dsh.ts'

vi.mock('../../../cli/src/status/run-dsh.ts', async (importOriginal) =>
  (await import('./in-process-dsh.ts')).runDshInProcess(await importOriginal()),
)

export const HOME = 'cordis.patch.yml'
export const WEB = 'profiles/web/cordis.patch.yml'
export const HEADLESS = 'profiles/headless/cordis.patch.yml'
export const SETTINGS = 'settings.yaml'
export const PRESET = '.agent-presets/mine/agent.cordis.yml'
/** Ends the line that status should point to. */
export const HERE = ' # <-'

export interface Layout extends SandboxSettings {
  profile?: 'web' | 'headless'
  /** How the package is there: as the profile's bundle, in the home for rows to name, or not at all. */
  shim?: 'bundle' | 'home' | 'none'
  files?: Record<string, string>
}

const APPS = { web: '@deepseek-ai/dsh-web-app', headless: '@deepseek-ai/dsh-headless' }

/** Makes homes on which a test can run both status and dsh itself. With `process`, status too starts the real program. */
export async function homesFor(release: Release, asks: 'in-process' | 'process' = 'in-process') {
  const host = await hostFor(release, asks === 'process' ? 'stock' : 'unpacked')
  const dsh = findDsh(host.projectDir ?? host.command[0])
  const patchSets = readPatchSets(join(REPO_ROOT, 'patches'))
  const inspection = inspect(asks === 'process' ? dsh : inProcess(dsh, host.projectDir), patchSets)

  return async ({ profile = 'headless', shim = 'bundle', files = {}, ...settings }: Layout, isLive = false) => {
    const provider = isLive ? await startProvider({ ...CASES.obedient, ...settings }) : undefined
    // Homes that share a base URL share one run of the models probe.
    const baseURL = provider?.baseURL ?? 'http://127.0.0.1:9/v1'
    const roomy = isLive ? {} : { asShipped: true, contextWindow: 262_144 }
    const sandbox = new Sandbox({ ...roomy, ...settings, release, baseURL })
    const path = (name: string) => join(sandbox.home, name)
    const modelSettings = release === '0.1.0-rc.8' ? readFileSync(path(SETTINGS), 'utf8') : ''
    const write = (texts: Record<string, string>) => {
      for (const [name, text] of Object.entries(texts)) {
        if (name === HOME) sandbox.setPatch(text)
        else sandbox.writeHomeFile(name, name === SETTINGS ? modelSettings + text : text)
      }
    }
    const addProfile = (name: keyof typeof APPS, how: Layout['shim']) => {
      const bundles = ['@deepseek-ai/dsh-base', APPS[name], ...(how === 'bundle' ? ['dsh-tool-choice'] : [])]
      sandbox.writeHomeFile(`profiles/${name}/package.json`, JSON.stringify({ dsh: { profile: { bundles } } }))
      if (how === 'none') return
      const modules = path(how === 'bundle' ? `profiles/${name}/node_modules` : 'node_modules')
      mkdirSync(modules, { recursive: true })
      rmSync(join(modules, 'dsh-tool-choice'), { force: true })
      symlinkSync(SHIM_DIR, join(modules, 'dsh-tool-choice'))
    }
    addProfile(profile, shim)
    write(files)

    const status = async (only?: string) => {
      const report = await readStatus(inspection, { home: sandbox.home, only })
      const findings = report.findings.filter((finding) => finding.profile)
      return { ...report, findings, codes: findings.map(({ code }) => code) }
    }
    return {
      host,
      sandbox,
      path,
      write,
      addProfile,
      status,
      /** Does as the findings say, in a file that may still be dsh's empty list. */
      addRows({ findings }) {
        for (const { file, yaml } of findings.flatMap(({ add }) => add ?? [])) {
          const rows = existsSync(file) ? readFileSync(file, 'utf8').replace(/^\[\]$/m, '') : ''
          writeFileSync(file, `${rows}\n${yaml}\n`)
        }
      },
      exchanges: provider?.exchanges ?? [],
      runTask: () => runTaskIn(sandbox, host, provider!.exchanges),
      /** Expects one problem, at the marked line. */
      async expectProblem(message: RegExp) {
        const report = await status()
        const [name] = Object.entries(files).find(([, text]) => text.includes(HERE))!
        const line = readFileSync(path(name), 'utf8')
          .split(HERE)[0]
          .split(/\r\n?|\n/).length
        expect(report.findings.filter(({ level }) => level === 'problem')).toMatchObject([
          { file: path(name), line, message: expect.stringMatching(message) },
        ])
        expect(report.protected).toBe(false)
        return report
      },
      [Symbol.dispose]() {
        sandbox[Symbol.dispose]()
        provider?.[Symbol.dispose]()
      },
    }
  }
}
