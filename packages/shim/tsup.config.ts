/** The type declarations. `build.js` writes the JavaScript. */
import { defineConfig } from 'tsup'

export default defineConfig({
  entry: ['src/index.ts'],
  format: 'esm',
  external: [/^@deepseek-ai\//],
  // tsup sets `baseUrl`, which TypeScript 6 deprecates.
  dts: { only: true, compilerOptions: { ignoreDeprecations: '6.0' } },
  silent: true,
})
