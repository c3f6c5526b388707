/** Reads the target of the `reroute` option. */
import type { Route } from '../session/types.ts'

/**
 * People write it with or without its provider, and a model id may begin like one.
 * @param known - the providers that dsh has, and the models of the provider that was asked.
 */
export function rerouteTarget(
  typed: string,
  asked: Route,
  known: { providers: readonly string[]; models: readonly string[] },
): Route {
  const onAskedProvider: Route = { provider: asked.provider, model: typed }
  if (known.models.includes(typed)) return onAskedProvider
  const [, provider = '', model] = /^([^/]+)\/(.+)$/.exec(typed) ?? []
  if (model === undefined || !known.providers.includes(provider)) return onAskedProvider
  return { provider, model }
}
