/** Presets that are folders, as in dsh 0.1. In 0.2.1 a preset is a row. */
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Dsh } from '../install/locate.ts'
import { namesIn } from '../install/packages.ts'
import { askPlugin } from './run-dsh.ts'

export const PRESET_FOLDERS = '@deepseek-ai/dsh-agent-presets'
const PRESET_FILE = 'agent.cordis.yml'

/** Only dsh can read its package's presets in every kind of install: a sealed executable has them inside. */
const READ_SHIPPED = `
  import { existsSync, readdirSync, readFileSync } from 'node:fs'
  import { SHIPPED_PRESET_ROOT as root } from '${PRESET_FOLDERS}'
  const fileOf = (name) => root + name + '/${PRESET_FILE}'
  const ask = () => readdirSync(root).flatMap((name) => existsSync(fileOf(name)) ? [[name, readFileSync(fileOf(name), 'utf8')]] : [])`

export function presetFilesIn(root: string): { name: string; file: string }[] {
  return namesIn(root)
    .map((name) => ({ name, file: join(root, name, PRESET_FILE) }))
    .filter(({ file }) => existsSync(file))
}

/** dsh 0.1.0 has them in its own folder, and 0.1.5 in the package that mounts them. */
export async function shippedPresets(dsh: Dsh): Promise<[name: string, yaml: string][]> {
  const own = presetFilesIn(join(dsh.dir, 'config/agent-presets'))
  return own.length > 0 ? own.map(({ name, file }) => [name, readFileSync(file, 'utf8')]) : askPlugin(dsh, READ_SHIPPED)
}
