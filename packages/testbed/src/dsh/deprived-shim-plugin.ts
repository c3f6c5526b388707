/** Mounts the shim in a dsh that seems to it to lack one service. dsh itself keeps it. */
import type { Context } from '@deepseek-ai/cordis'
import * as shim from 'dsh-tool-choice'

export const name = 'deprived-shim'

export function apply(ctx: Context, { without }: { without: string }): void {
  void ctx.isolate(without).plugin({ name: shim.name, inject: shim.inject, apply: shim.apply }, {})
}
