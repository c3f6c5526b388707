import { cpSync } from 'node:fs'
import { defineConfig } from 'tsup'

export default defineConfig({
  entry: { bin: 'src/bin.ts', probe: 'src/patching/probe.ts' },
  format: 'esm',
  target: 'node20',
  // The shim is not on npm, so the CLI carries the code that it shares with it.
  noExternal: ['dsh-tool-choice'],
  // Some built-in modules exist only under the `node:` prefix.
  removeNodeProtocol: false,
  clean: true,
  silent: true,
  onSuccess: async () => {
    cpSync('../../patches', 'dist/patches', { recursive: true })
    cpSync('../../THIRD_PARTY_NOTICES.md', 'dist/THIRD_PARTY_NOTICES.md')
  },
})
