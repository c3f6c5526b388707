/** Where the checkout keeps its patch files and the packages that they change. */
import { readdirSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'

export const ROOT: string = join(import.meta.dirname, '..')

export interface PatchFile {
  path: string
  /** Such as `@deepseek-ai/dsh-llm`. */
  packageName: string
  version: string
  /** 0 for a package's main patch; an add-on such as `+002+logit-bias` applies after it. */
  sequence: number
}

function installedVersion(packageName: string): string {
  const manifest = readFileSync(join(ROOT, 'node_modules', packageName, 'package.json'), 'utf8')
  return (JSON.parse(manifest) as { version: string }).version
}

/** The patch files for the installed dsh, in the order in which patch-package applies them. */
export function patchFiles(): PatchFile[] {
  const dshVersion = installedVersion('@deepseek-ai/dsh')
  const files = readdirSync(join(ROOT, 'patches'))
    .filter((file) => file.endsWith('.patch'))
    .map((file) => {
      const [scope, name, version = '', sequence = '0'] = basename(file, '.patch').split('+')
      return { path: join(ROOT, 'patches', file), packageName: `${scope}/${name}`, version, sequence: Number(sequence) }
    })
    .filter(({ version }) => version === dshVersion)
  if (files.length === 0) throw new Error(`patches/ has no files for dsh ${dshVersion}. See docs/contributing.md.`)
  return files.sort((a, b) => a.sequence - b.sequence)
}
