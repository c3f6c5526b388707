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
  const [, provider = '', model] = /^([^/]+)\/(.+)$/.exec(typed) ?? []
  const namesProvider = !known.models.includes(typed) && known.providers.includes(provider)
  return namesProvider && model ? { provider, model } : { provider: asked.provider, model: typed }
}
