/**
 * Answers status's two questions with a release's own code, in this process, which spares each home two starts of dsh.
 * Any dsh that did not come from `inProcess` still runs as a process.
 */
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { delimiter, join } from 'node:path'
import { vi } from 'vitest'
import { inScratch } from '../../../cli/src/scratch.ts'

export const inProcess = (dsh, projectDir: string) => ({ ...dsh, inProcessFrom: projectDir })

/** The calls that `dsh --dump-config` makes. */
function dump(dsh, { profile, files, args, env }, home: string) {
  const anchor = join(dsh.dir, 'package.json')
  const boot = createRequire(anchor)('@deepseek-ai/dsh-app-boot')
  const dir = boot.resolveProfileDir(profile, home)
  mkdirSync(dir, { recursive: true })
  for (const [name, content] of Object.entries({ ...files, 'cordis.yml': '[]' }))
    writeFileSync(join(dir, name), content)
  const modules = env.NODE_PATH.split(delimiter).find(existsSync)
  if (modules) symlinkSync(modules, join(home, 'node_modules'))

  const overlays = args.filter((_, index) => args[index - 1] === '--patch')
  const layers = [
    ...boot.loadProfile('dsh', profile, anchor, home).layers,
    ...overlays.map((file) => ({ patches: boot.loadOverlayPatches('dsh', file) })),
  ].map(({ patches }) => ({ label: 'layer', patches }))
  return { stdout: boot.renderConfigDump('dsh', join(dir, 'cordis.yml'), layers, () => {}), stderr: '' }
}

async function ask(dsh, source: string, dir: string) {
  symlinkSync(join(dsh.inProcessFrom, 'node_modules'), join(dir, 'node_modules'))
  writeFileSync(join(dir, 'probe.mjs'), `${source}\nexport { ask }`)
  vi.stubEnv('DEEPSEEK_API_KEY', 'unused')
  vi.stubEnv('DSH_HOME', dir)
  const require = createRequire(join(dir, 'probe.mjs'))
  const ctx = new (require('@deepseek-ai/cordis').Context)()
  await ctx.plugin(require('@deepseek-ai/dsh-llm').default)
  return JSON.parse(JSON.stringify(await require('./probe.mjs').ask(ctx)))
}

/** For `vi.mock` of the CLI's `run-dsh.ts`. */
export function runDshInProcess(real) {
  return {
    ...real,
    runDsh: (dsh, run) => (dsh.inProcessFrom ? inScratch((home) => dump(dsh, run, home)) : real.runDsh(dsh, run)),
    askPlugin: (dsh, source) =>
      dsh.inProcessFrom ? inScratch((dir) => ask(dsh, source, dir)) : real.askPlugin(dsh, source),
  }
}
