import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

export default defineConfig({
  resolve: {
    alias: { 'dsh-tool-choice': fileURLToPath(new URL('packages/shim/src/index.ts', import.meta.url)) },
  },
  test: {
    include: ['packages/*/test/**/*.test.ts'],
    exclude: process.env.SLOW ? [] : ['**/*.slow.test.ts'],
    // Most tests wait on a child process, so every core gets a worker.
    maxWorkers: '100%',
    maxConcurrency: 2,
    testTimeout: 180_000,
    hookTimeout: 300_000,
  },
})
