/** What one mount of the plugin does with a request. It knows nothing of Cordis. */
import type { Settings } from './config.ts'
import { supportsToolChoice } from './detect.ts'
import { escapeControls } from './escape.ts'
import { sendOwn } from './interception.ts'
import { type Campaign, MAX_REQUESTS, runAttempts, setbackOf } from './recovery/attempts.ts'
import { extendStreak } from './recovery/backoff.ts'
import { lessonFrom, RouteLessons } from './recovery/lessons.ts'
import type { StreamedReply } from './reply/assembler.ts'
import { replay } from './reply/replay.ts'
import { accountOfFailure, failureMessage, passedOnLine, successLine } from './report.ts'
import { firstForm } from './request/first-form.ts'
import { gate } from './request/gate.ts'
import { forRoute, routeName } from './routes.ts'
import { cacheIsWarm, Sessions } from './sessions.ts'
import type { Chunk, Llm, Request, Usage } from './dsh/types.ts'
import { totalUsage } from './usage.ts'

export class Shim {
  readonly sessions: Sessions = new Sessions()
  readonly #lessons = new RouteLessons()
  readonly #llm: Llm
  readonly #settings: Settings
  readonly #print: (line: string) => void

  constructor(llm: Llm, settings: Settings, print: (line: string) => void) {
    this.#llm = llm
    this.#settings = settings
    this.#print = (line) => print(escapeControls(line))
  }

  /** Another plugin's call with `toolChoice: 'none'`. Its reply is the caller's to judge, so it streams through. */
  polyfill(request: Request): AsyncIterable<Chunk> {
    const carriesNone =
      Boolean(request.tools?.length) &&
      supportsToolChoice(this.#llm, request) &&
      forRoute(this.#settings.strategy, request) !== 'gate' &&
      !this.#lessons.recall(routeName(request), Date.now())?.refusesNone
    const { toolResultMaxChars } = this.#settings
    return sendOwn(this.#llm, carriesNone ? { ...request } : gate(request, { toolResultMaxChars }))
  }

  /** Yields a judged summary, or a failure that makes dsh keep the history. `options` is the caller's own object. */
  async *compact(options: Request): AsyncIterable<Chunk> {
    // The patched summarizer retries a failed request that still has the field. From here on, retries are ours.
    Reflect.deleteProperty(options, 'toolChoice')
    yield* replay(await this.#summarize(options))
  }

  async #summarize(options: Request): Promise<StreamedReply> {
    const { reroute, toolResultMaxChars, quiet } = this.#settings
    const asked = routeName(options)
    const request = { ...options, model: reroute.get(asked) ?? options.model }
    const route = routeName(request)
    const session = this.sessions.stateOf(options.sessionId)
    const streak = session.streak?.route === route ? session.streak : undefined
    const heldBack = session.manual || session.overflowed ? undefined : streak
    if (heldBack !== undefined && heldBack.toSkip > 0) {
      heldBack.toSkip--
      return this.#fail(failureMessage(route, heldBack.account, true))
    }

    const strategy = forRoute(this.#settings.strategy, request) ?? 'auto'
    const supported = supportsToolChoice(this.#llm, request)
    const banToken = forRoute(this.#settings.banToken, request)
    const known = this.#lessons.recall(route, Date.now())
    const { form, why } = firstForm(request, { strategy, supportsToolChoice: supported, lesson: known })
    const campaign: Campaign = {
      first: heldBack?.probe ?? { form, shrink: 0, banToken: supported ? banToken : undefined },
      maxRequests: heldBack?.probe ? 1 : MAX_REQUESTS,
      toolResultMaxChars,
      gateOnly: strategy === 'gate',
    }
    const cacheWasWarm = cacheIsWarm(session, route)
    const result = await runAttempts(this.#llm, request, campaign)
    const { outcome, reply, plan, request: sent } = result.last
    const usage = totalUsage(result.attempts.map((attempt) => attempt.reply.usage))
    const lesson = strategy === 'auto' ? lessonFrom(result, cacheWasWarm, Date.now()) : undefined
    if (lesson !== undefined) this.#lessons.learn(route, lesson)

    if (outcome.kind === 'not-ours') {
      this.#print(passedOnLine(route, reply.finish.failure))
      return { content: [], usage, finish: reply.finish }
    }
    if (outcome.kind === 'setback') {
      const account = accountOfFailure(result)
      const probe = setbackOf(result.last)?.cause === 'refused' ? undefined : (result.untried ?? plan)
      session.streak = extendStreak(streak, { route, probe, account })
      return this.#fail(failureMessage(route, account), usage)
    }

    session.streak = undefined
    // dsh logs the route that it finds on its own object after the call.
    Reflect.set(options, 'provider', sent.provider)
    Reflect.set(options, 'model', sent.model)
    if (!quiet) {
      const reroutedFrom = route === asked ? undefined : asked
      const banIgnored = banToken !== undefined && !supported
      const reason = heldBack?.probe ? 'the last try failed' : why
      this.#print(successLine(result, { route, reroutedFrom, why: reason, usage, lesson, banIgnored }))
    }
    return { content: outcome.content, usage, finish: reply.finish }
  }

  #fail(message: string, usage?: Usage): StreamedReply {
    this.#print(message)
    return { content: [], usage, finish: { kind: 'error', failure: { code: 'NO_SUMMARY', message } } }
  }
}
