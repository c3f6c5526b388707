import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { dshHome } from '../src/dsh-home.ts'

afterEach(() => vi.unstubAllEnvs())

test.each([
  [undefined, join(homedir(), '.dsh')],
  [' ', join(homedir(), '.dsh')],
  ['~', homedir()],
  ['~/my home', join(homedir(), 'my home')],
  ['~other', resolve('~other')],
])('DSH_HOME=%j', (value, expected) => {
  vi.stubEnv('DSH_HOME', value)
  expect(dshHome()).toBe(expected)
})
