/** A fixture builds a folder, and says what to run there and which facts the output must then hold. */
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

export interface Probe {
  /** For `sh -c`. */
  command: string
  /** Failing tests, errors, paths, references and totals, known from how the fixture was built. */
  facts: string[]
}

export type Fixture = (folder: string) => Probe[] | Promise<Probe[]>

export const times = <Item>(length: number, item: (index: number) => Item): Item[] =>
  Array.from({ length }, (_, index) => item(index))

/** The item at `index`, going round. */
export const pick = <Item>(items: readonly Item[], index: number): Item => items[index % items.length] as Item

export function writeFiles(folder: string, files: Record<string, string>): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), content)
  }
}
