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

const nameOf = (number: number): string =>
  number.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'.charAt(Number(digit)))

/** Pieces of tool output that are built to strain a rule of the condenser. */
export const STRAINING_OUTPUT: readonly ((index: number) => string)[] = [
  (index) => `error: ${nameOf(index)} is not declared in this scope\n`,
  (index) => `diff --git a/${nameOf(index)} b/${nameOf(index)}\n+x\n`,
  (index) => `${nameOf(index)}_job  ready  ${index}\n`,
  () => '\u0301',
  () => '\x1b]8;;\x1b[1;',
]

/** What the judge's patterns look for. */
export const STRAINING_MARKS: readonly string[] = [...' \n`~<[{"#*>:a', '- ', '<think>', '</think>', '```\n', '<|a|>']

export function repeated(piece: (index: number) => string, chars: number): string {
  let text = ''
  for (let index = 0; text.length < chars; index++) text += piece(index)
  return text
}
