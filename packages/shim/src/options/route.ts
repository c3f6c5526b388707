/** Looks up per-route options. */
import type { Route } from '../session/types.ts'

export function routeName({ provider, model }: Route): string {
  return `${provider}/${model}`
}

/** The most specific entry: `provider/model`, then `provider`, then `*`. */
export function forRoute<Value>(entries: ReadonlyMap<string, Value>, route: Route): Value | undefined {
  return entries.get(routeName(route)) ?? entries.get(route.provider) ?? entries.get('*')
}
