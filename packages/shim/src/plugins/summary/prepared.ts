/** What passes between this child and `ahead`, which has it write summaries before dsh asks for them. */
import type { Host } from '../../host/types.ts'
import type { Request } from '../../session/types.ts'
import type { SummaryReport } from './loop.ts'

/** Follows a summary request that is made ahead of time. */
export interface Observer {
  /** Whether the engine's request is to be sent. */
  admits(request: Request): boolean
  onSummary(report: SummaryReport): void
}

/** By the signal that the engine passes on. */
export const observers: WeakMap<AbortSignal, Observer> = new WeakMap()

/** Asks for a prepared summary that covers a request. An offer resolves once the summary is written, or has failed. */
export const PREPARED = 'dsh-tool-choice/prepared'

export type PreparingHost = Host<{
  [PREPARED](request: Request, offers: Promise<SummaryReport | undefined>[]): void
}>

export function preparedFor(host: Host, request: Request): Promise<SummaryReport | undefined> | undefined {
  const offers: Promise<SummaryReport | undefined>[] = []
  const preparing = host as PreparingHost
  preparing.emit(PREPARED, request, offers)
  return offers[0]
}
