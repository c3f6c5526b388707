/** A dsh plugin that fits dsh into a small model's window: it keeps the prompt's first section and the `read` tool. */
interface Assembly {
  sections: unknown[]
  tools: { name: string }[]
}

type Listener = (assembly: Assembly, context: unknown, next: () => Promise<Assembly>) => Promise<Assembly>

export const name = 'small-prompt'

export function apply(ctx: { on(event: string, listener: Listener, options: object): void }): void {
  const shrink: Listener = async (_assembly, _context, next) => {
    const full = await next()
    return { ...full, sections: full.sections.slice(0, 1), tools: full.tools.filter((tool) => tool.name === 'read') }
  }
  ctx.on('system-prompt/assemble', shrink, { global: true })
}
