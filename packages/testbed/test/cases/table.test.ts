import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { agrees, descriptionTable, documentedCells, PAGE } from '../../src/cases/page.ts'
import { runRow, SETUP_NAMES } from '../../src/cases/row.ts'
import { CURRENT_RELEASE, OLD_RELEASE, RELEASES } from '../../src/dsh/hosts.ts'
import { CASE_NAMES } from '../../src/simulator/cases.ts'

/** Without SLOW: each kind of failure at least once, mostly on what users run. */
const QUICK = {
  [CURRENT_RELEASE]: {
    'shim alone': `obedient llama-cpp thinking overflow hopeless forgetful content-filter no-room-left tiny-caps bare-413
      small-window-no-room mistyped-option think-tag other-prompt cut-as-stop ordinary-answer longer-than-history outage
      drop-at-overflow cap-too-high reasoning-mandatory strict-alternation too-many-images tpm-too-large silent-drop
      just-pruned effort-cache blip re-sender older-gate-removed reroute-as-route closed-stderr oversized-paste`,
    both: 'openai dsml bedrock-gateway none-loses-cache',
    'patches alone': 'auto-only',
  },
  [OLD_RELEASE]: {
    'shim alone':
      'preamble small-window hopeless forgetful bare-413 cap-too-high too-many-images effort-cache re-sender',
    both: 'vllm openrouter just-pruned',
    'patches alone': 'preamble',
  },
}

const documented = documentedCells()

describe.each(RELEASES)('dsh %s', (release) => {
  const setupsFor = (name) =>
    SETUP_NAMES.filter((setup) => process.env.SLOW || QUICK[release][setup]?.split(/\s+/).includes(name))
  const names = CASE_NAMES.filter((name) => setupsFor(name).length > 0)

  test.concurrent.for(names)('%s', { timeout: 900_000 }, async (name, { expect }) => {
    for (const { setup, cell, problems, trace } of await runRow(name, release, setupsFor(name))) {
      expect.soft(problems, `${setup}\n${trace}\n`).toEqual([])
      if (!process.env.SLOW) continue
      const expected = documented(release, name, setup)
      expect.soft(agrees(cell, expected), `${setup}: ${cell}, but docs/cases.md has ${expected}`).toBe(true)
    }
  })
})

test('the page describes the cases as they are', () => {
  expect(readFileSync(PAGE, 'utf8')).toContain(descriptionTable())
})

test('a cell agrees with the page only if its words and figures do', () => {
  expect(agrees('kept 21/20 1.04×', 'kept 20/20 1.00×')).toBe(true)
  for (const cell of ['kept 22/20 1.00×', 'kept 20/20 1.06×', '**kept 20/20 1.00×**', 'model-free 20/20 1.00×']) {
    expect(agrees(cell, 'kept 20/20 1.00×')).toBe(false)
  }
  expect(agrees('dies', undefined)).toBe(false)
})
