/** What the user and the agent do in a session. It is seeded, so stock dsh and the shim get the same. */
import { createHash } from 'node:crypto'
import type { SandboxSettings } from '../../dsh/sandbox.ts'
import { sum } from '../../numbers.ts'
import { longSummary } from '../../simulator/cases/case.ts'
import { CHARS_PER_TOKEN, COMPACTION_MARKER, type ProviderOptions, type SeenRequest } from '../../simulator/provider.ts'
import { findings, summarize } from '../../simulator/task.ts'
import type { Answer } from '../../simulator/wire.ts'
import { slices } from '../prefill/reading.ts'

export interface Workload {
  settings: SandboxSettings
  /** The steps of each turn. The last one answers the user, and each other reads a file. */
  turns: number[]
  /** The figures are then the mean of the session's every length from this one on. */
  fewestSteps?: number
  pauseSeconds: number
  stepTokens: number
  /** The length of the model's own summary. */
  summaryTokens: number
  /** What it writes for each word that it is allowed, up to that length. */
  tokensAWord: number
}

/** In public dsh logs: the median output of a step, and the middle of each tenth of the turns by their steps. */
export const STEP_TOKENS = 295
const TURN_STEPS = [1, 1, 1, 1, 2, 3, 5, 8, 10, 18]
const CALL_CHARS = 55
const MIN_FILE_CHARS = 800

/** From 0 up to 1. */
function seeded(name: string, index: number): number {
  return createHash('sha256').update(`${name} ${index}`).digest().readUInt32BE() / 2 ** 32
}

/** Every ten turns have each of the lengths once. The last turn is cut to make `steps` in all. */
export function mixedTurns(steps: number): number[] {
  const turns: number[] = []
  let lengths: number[] = []
  while (sum(turns) < steps) {
    if (lengths.length === 0) lengths = [...TURN_STEPS]
    const [length = 1] = lengths.splice(Math.floor(seeded('turn', turns.length) * lengths.length), 1)
    turns.push(Math.min(length, steps - sum(turns)))
  }
  return turns
}

/** Source code of mixed lengths, by file name. dsh's pruner cuts none of them. */
export function filesOf({ turns }: Workload): [string, string][] {
  const reading = slices(false)
  return Array.from({ length: sum(turns) }, (_, step) => {
    const text = reading.next().value
    const length = MIN_FILE_CHARS + seeded('file', step) * (text.length - MIN_FILE_CHARS)
    return [`note-${step + 1}.txt`, text.slice(0, length)]
  })
}

function wordsAllowedIn({ prompt }: SeenRequest): number {
  return Number(/at most (\d+) words/.exec(prompt.slice(prompt.lastIndexOf(COMPACTION_MARKER)))?.[1] ?? Infinity)
}

export function modelOf({ settings, turns, stepTokens, summaryTokens, tokensAWord }: Workload): ProviderOptions {
  const turnEnds = new Set(turns.map((_, turn) => sum(turns.slice(0, turn + 1))))
  const answerMain = ({ step }: SeenRequest): Answer => {
    const file = `note-${step + 1}.txt`
    const characters = stepTokens * CHARS_PER_TOKEN
    if (turnEnds.has(step + 1)) return { text: findings(file, characters) }
    return { text: findings(file, characters - CALL_CHARS), call: { name: 'read', arguments: { file_path: file } } }
  }
  const answerCompaction = (request: SeenRequest): Answer => {
    const tokens = Math.min(summaryTokens, tokensAWord * wordsAllowedIn(request))
    return longSummary(tokens - summarize('').length / CHARS_PER_TOKEN)(request)
  }
  return { contextWindow: settings.contextWindow, answerMain, answerCompaction }
}
