/** Reads the routes that options name. */
import type { Route } from '../session/types.ts'

export function routeName({ provider, model }: Route): string {
  return `${provider}/${model}`
}

/** The most specific entry: `provider/model`, then `provider`, then `*`. */
export function forRoute<Value>(entries: ReadonlyMap<string, Value>, route: Route): Value | undefined {
  return entries.get(routeName(route)) ?? entries.get(route.provider) ?? entries.get('*')
}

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
