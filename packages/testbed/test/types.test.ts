import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { installDir } from '../src/dsh/installs.ts'
import { examplesIn } from '../src/install/doc-examples.ts'
import { SHIM_DIR } from '../src/paths.ts'
import { runProcess } from '../src/process.ts'

const REFUSED = `
import type { GenerateOptions } from '@deepseek-ai/dsh-llm'
// @ts-expect-error The field is typed, not merely tolerated.
export const choice: GenerateOptions['toolChoice'] = 'required'
`

test.each(['stock', 'patched'])("the library page's examples compile against %s dsh", async (install) => {
  const project = mkdtempSync(join(tmpdir(), 'dsh-types-'))
  onTestFinished(() => rmSync(project, { recursive: true }))
  mkdirSync(join(project, 'node_modules'))
  symlinkSync(join(await installDir(install), 'node_modules/@deepseek-ai'), join(project, 'node_modules/@deepseek-ai'))
  for (const file of ['package.json', 'dist']) {
    cpSync(join(SHIM_DIR, file), join(project, 'node_modules/dsh-tool-choice', file), { recursive: true })
  }
  const headings = ['Forbid tool calls in your own plugin', 'Judge a reply']
  const sources = [...headings.flatMap((heading) => examplesIn('docs/library.md', heading, 'ts')), REFUSED]
  const files = sources.map((source, index) => {
    writeFileSync(join(project, `${index}.mts`), source)
    return `${index}.mts`
  })
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext']
  expect(await runProcess('tsc', [...flags, ...files], { cwd: project })).toMatchObject({ exitCode: 0, stdout: '' })
})
