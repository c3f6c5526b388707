/** Whether dsh has the field itself, read from `dsh-llm`'s type declarations. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { namesIn } from '../install/packages.ts'
import { type FileState, pathOf } from './files.ts'

/** A type, up to the first semicolon outside braces. */
const TYPE = '(?:\\{[^}]*\\}|[^;{])*'
const NONE = /['"]none['"]/

/** A `toolChoice` that cannot be `'none'` does not count: one fork has such a field. */
export function declaresToolChoice(declarations: string): boolean {
  const code = declarations.replace(/\/\*[^]*?\*\/|\/\/.*/g, '')
  const options = /\binterface GenerateOptions\b[^]*?^\}/m.exec(code)?.[0] ?? ''
  const type = new RegExp(`\\btoolChoice\\??:(${TYPE})`).exec(options)?.[1] ?? ''
  const aliases = (type.match(/\b[A-Z]\w*/g) ?? []).map(
    (name) => new RegExp(`\\btype ${name} =${TYPE}`).exec(code)?.[0],
  )
  return NONE.test([type, ...aliases].join())
}

/** Looks past our own patches, to the originals of `files`. */
export function hasNativeToolChoice(llmDir: string, files: FileState[]): boolean {
  const typesDir = join(llmDir, 'lib/types')
  const declarations = namesIn(typesDir)
    .filter((name) => name.endsWith('.d.ts'))
    .map((name) => {
      const path = join(typesDir, name)
      const known = files.find((file) => pathOf(file) === path)
      return known ? (known.original ?? '') : readFileSync(path)
    })
  return declaresToolChoice(declarations.join('\n'))
}
