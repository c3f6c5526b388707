/** The code blocks of the manual, so that tests run what users read. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { REPO_ROOT } from '../paths.ts'

/** The blocks in `language` between a heading and the next. Throws if there are none. */
export function examplesIn(page: string, heading: string, language: string): [string, ...string[]] {
  const sections = readFileSync(join(REPO_ROOT, page), 'utf8').split(/^#+ /m)
  const section = sections.find((text) => text.startsWith(`${heading}\n`)) ?? ''
  const blocks = section.matchAll(new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\`$`, 'gm'))
  const [first, ...rest] = Array.from(blocks, ([, code = '']) => code)
  if (first === undefined) throw new Error(`${page} has no ${language} block under "${heading}"`)
  return [first, ...rest]
}

export function installExamples(heading: string, language: string = 'sh'): [string, ...string[]] {
  return examplesIn('docs/install.md', heading, language)
}
