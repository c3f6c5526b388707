import { cpSync } from 'node:fs'
import { defineConfig } from 'tsup'

export default defineConfig((overrides) => ({
  entry: ['src/bin.ts'],
  format: 'esm',
  target: 'node20',
  // The shim is not on npm, so the CLI carries the code that it shares with it.
  noExternal: ['dsh-tool-choice'],
  clean: true,
  silent: true,
  onSuccess: async () => cpSync('../../patches', `${overrides.outDir ?? 'dist'}/patches`, { recursive: true }),
}))
