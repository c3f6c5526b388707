/** Rows for the shim that the user wrote. We name their files, and never edit them. */
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { isPair, parseDocument, visit } from 'yaml'
import { namesIn } from '../install/packages.ts'
import { profilesIn } from './profiles.ts'

export const BUNDLE_ROW_ID = 'tool-choice'

function patchFiles(home: string, profiles: string[]): string[] {
  const folders = [home, ...profiles.map((profile) => join(home, 'profiles', profile))]
  return folders.map((folder) => join(folder, 'cordis.patch.yml')).filter(existsSync)
}

export function filesWithRows(home: string): string[] {
  const presets = join(home, '.agent-presets')
  const presetFiles = namesIn(presets).map((preset) => join(presets, preset, 'agent.cordis.yml'))
  const files = [...patchFiles(home, profilesIn(home)), ...presetFiles.filter(existsSync)]
  return files.filter((file) => /^[^#\n]*tool-choice/m.test(readFileSync(file, 'utf8')))
}

function insertsBundleId(file: string): boolean {
  let found = false
  visit(parseDocument(readFileSync(file, 'utf8')), {
    Map(_key, row, ancestors) {
      const keys = ancestors.filter(isPair).map(({ key }) => String(key))
      // A preset's `plugins` have ids of their own.
      if (!keys.includes('insert') || keys.includes('plugins')) return
      if (row.get('id') === BUNDLE_ROW_ID) found = true
    },
  })
  return found
}

/** The file of a row that would share its id with the bundle's, which stops dsh 0.1.0 from starting. */
export function fileWithClashingRow(home: string, profile: string): string | undefined {
  return patchFiles(home, [profile]).find(insertsBundleId)
}
