/** What the agent reads: the TypeScript compiler's source and its messages in Chinese, which the lockfile pins. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { REPO_ROOT } from '../../paths.ts'

const TEXT_CHARS = 5000

const read = (file: string): string => readFileSync(join(REPO_ROOT, 'node_modules/typescript/lib', file), 'utf8')

/** Successive slices of 5,000 characters. Every twentieth is Chinese. */
export function fileTexts(count: number): string[] {
  const compiler = read('typescript.js')
  const code = compiler.slice(compiler.indexOf('function createTypeChecker('))
  const chinese = read('zh-cn/diagnosticMessages.generated.json')
  return Array.from({ length: count }, (_, index) => {
    const source = index % 20 === 19 ? chinese : code
    const start = (index * TEXT_CHARS) % (source.length - TEXT_CHARS)
    // A copy, so that the whole source can be collected.
    return Buffer.from(source.slice(start, start + TEXT_CHARS)).toString()
  })
}
