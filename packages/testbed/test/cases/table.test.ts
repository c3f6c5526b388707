import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { agrees, descriptionTable, PAGE } from '../../src/cases/page.ts'
import { runRow, SETUP_NAMES } from '../../src/cases/row.ts'
import { CURRENT_RELEASE, OLD_RELEASE, RELEASES } from '../../src/dsh/hosts.ts'
import { CASE_NAMES, CASES } from '../../src/simulator/cases.ts'
import { EVIDENCE, FIGURES } from '../../src/simulator/cases/evidence.ts'

/** Each kind of failure once, mostly on what users run. The rules behind the other cases have tests in-process. */
const QUICK = {
  [CURRENT_RELEASE]: {
    'shim alone': `obedient llama-cpp hopeless small-window-no-room retired-model throttled-in-words absurd-usage
      overloaded-in-stream first-step-burst announces-a-step dense-burst-late`,
    both: 'openai',
  },
  [OLD_RELEASE]: { 'shim alone': 'forgetful cap-below-budget floor-at-trigger', 'patches alone': 'preamble' },
}

/** With SLOW: every case on the current release, and elsewhere those in which the host plays a part. `pnpm cases` runs all. */
const SLOW = {
  [CURRENT_RELEASE]: {
    'shim alone': CASE_NAMES.filter((name) => name !== 'healthy').join(' '),
    both: 'ollama dsml bedrock-gateway auto-only deepseek-calls none-loses-cache silent-drop one-bad-reply',
    'patches alone': 'auto-only chinese',
  },
  [OLD_RELEASE]: {
    'shim alone': `${Object.keys({ ...EVIDENCE, ...FIGURES }).join(' ')} preamble thinking small-window hopeless no-room-left
      outage overloaded-in-stream retry-after cannot-afford-cap cap-too-high too-many-images empty-conversation one-bad-reply
      effort-cache re-sender oversized-paste first-step-burst burst-in-smaller-window`,
    both: 'vllm openrouter just-pruned',
  },
}

const rows = RELEASES.flatMap((release) =>
  CASE_NAMES.map((name) => {
    const lists = (setup) => [QUICK, ...(process.env.SLOW ? [SLOW] : [])].map((table) => table[release][setup] ?? '')
    return { release, name, setups: SETUP_NAMES.filter((setup) => lists(setup).join(' ').split(/\s+/).includes(name)) }
  }),
).filter(({ setups }) => setups.length > 0)

async function check({ release, name, setups }, expect) {
  for (const { setup, problems, trace } of await runRow(name, release, setups)) {
    expect.soft(problems, `${name}, ${release}, ${setup}\n${trace}\n`).toEqual([])
  }
}

const waiting = rows.filter(({ name }) => CASES[name].waits)
test.concurrent.for(rows.filter((row) => !waiting.includes(row)))('$name on $release', (row, { expect }) =>
  check(row, expect),
)

// These take little of a core, so they all run at once.
if (waiting.length > 0) {
  test('the cases that wait', { timeout: 900_000 }, ({ expect }) =>
    Promise.all(waiting.map((row) => check(row, expect))),
  )
}

test('each case that is named here exists', () => {
  const named = [QUICK, SLOW].flatMap(Object.values).flatMap(Object.values).join(' ').split(/\s+/)
  expect(named.filter((name) => !CASE_NAMES.includes(name))).toEqual([])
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
