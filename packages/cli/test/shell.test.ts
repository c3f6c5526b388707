import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { commandLine } from '../src/shell.ts'

test('a POSIX shell gives each word back as it was', () => {
  const words = ['plain', '', 'a b', "it's", '"$HOME"', '`id`;*', 'a\\b', '~', 'line\nbreak', '会话']
  const printed = execFileSync('sh', ['-c', commandLine(['printf', '%s\\0', ...words], 'linux')], { encoding: 'utf8' })
  expect(printed.split('\0').slice(0, -1)).toEqual(words)
})

test.each([
  ['C:\\dsh\\bin.js', 'C:\\dsh\\bin.js'],
  ['', '""'],
  ["C:\\Users\\Zoë O'Neil\\.dsh", `"C:\\Users\\Zoë O'Neil\\.dsh"`],
  ['C:\\R&D\\', '"C:\\R&D\\\\"'],
  ['say \\"hi"', '"say \\\\""hi"""'],
  ['a\\%PATH%b', '"a\\\\"^%"PATH"^%"b"'],
])('for cmd.exe, %j is written %s', (word, quoted) => {
  expect(commandLine(['dsh', word], 'win32')).toBe(`dsh ${quoted}`)
})
