import { expect, test } from 'vitest'
import { declaresToolChoice } from '../../src/patching/native.ts'

const options = (field: string) => `export interface GenerateOptions {\n    model: string;\n    ${field}\n}\n`

test.each([
  [true, options("toolChoice?: 'auto' | 'none';")],
  [true, options("toolChoice?: { type: 'tool'; name: string; } | 'none';")],
  [true, `export type ToolChoice = { name: string; } | "none";\n${options('toolChoice?: ToolChoice;')}`],
  [false, options("toolChoice?: {\n        type: 'any';\n    };\n    effort?: 'none';")],
  [false, options("/** There is no toolChoice: 'none' yet. */")],
  [false, `${options('')}export interface Wire {\n    toolChoice?: 'none';\n}\n`],
])('native is %s for %j', (expected, declarations) => {
  expect(declaresToolChoice(declarations)).toBe(expected)
})
