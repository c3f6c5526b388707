/** Options that reach the shim and still do nothing: it refuses them, or no request is ever on their route. */
import { configProblems, readConfig, rerouteTarget, routeName, type Settings } from '../../../shim/src/internal.ts'
import type { Composition } from './composition.ts'
import { type Finding, findingAt, ignoredSetting } from './findings.ts'
import type { Models } from './models.ts'
import { leadingMount, mountsOf } from './mounts.ts'
import { isShared } from './profiles.ts'
import { setterOf } from './rows.ts'
import { Expression, fieldsOf, hasExpression, isFields, type Path } from './yaml-files.ts'

interface Fault {
  message: string
  /** It may have an effect after all, through a model that cannot be listed here. */
  isDoubtful?: boolean
  /** The user has made no mistake, and nothing can be done. */
  isHarmless?: boolean
}
export type Banning = 'sent' | 'needs-patches' | 'impossible'
type PlacedFault = Fault & { path: Path }

const MOST_SUGGESTIONS = 8

/** The shim's own complaints, each at the smallest part of `config` that causes it. */
function refusals(config: unknown): PlacedFault[] {
  const parts = Object.entries(fieldsOf(config)).flatMap(([key, value]) => [
    { path: [key], alone: { [key]: undefined } },
    ...Object.entries(fieldsOf(value)).map(([route, item]) => ({
      path: [key, route],
      alone: { [key]: { [route]: item } },
    })),
    { path: [key], alone: { [key]: value } },
  ])
  return configProblems(config).map((problem) => ({
    path: parts.find(({ alone }) => configProblems(alone).includes(problem))?.path ?? [],
    message: `The shim refuses it: ${problem}`,
  }))
}

/** Why `route`, a provider or `provider/model`, matches no request. */
function unknownRoute(route: string, all: Models[]): Fault | undefined {
  const [name = '', ...rest] = route.split('/')
  const providers = all.flatMap((models) => models.providers)
  const own = providers.filter(({ id }) => id === name)
  const ownRoutes = own.flatMap(({ models }) => models.map(routeName))
  if (route === '*' || ownRoutes.includes(route)) return undefined
  const mayHaveMore = all.some(({ isComplete }) => !isComplete)
  const fault = (cause: string, known: string[], isDoubtful: boolean): Fault => {
    const choices = [...new Set(known)].slice(0, MOST_SUGGESTIONS).join('`, `')
    const fix = choices ? ` Write one that it has, such as \`${choices}\`.` : ''
    return { message: `${cause}, so no request goes to \`${route}\`.${fix}`, isDoubtful }
  }

  if (own.length === 0) {
    if (all.some(({ unlisted }) => unlisted.includes(name))) return undefined
    const ids = providers.map(({ id }) => id)
    return fault(`dsh has no provider ${name}`, ids, mayHaveMore)
  }
  if (rest.length === 0) return undefined
  // A provider that cannot be listed may stand first in the model of a reroute's target.
  const mayBeUnlisted = rest.length > 1 && mayHaveMore
  return fault(`${name} has no model ${rest.join('/')}`, ownRoutes, mayBeUnlisted || own.some(({ isOpen }) => isOpen))
}

function whyNoBan(route: string, all: Models[], banning: Banning): Fault | undefined {
  const [provider = ''] = route.split('/')
  const protocols = all.flatMap(({ piAiProtocols }) =>
    [...piAiProtocols].filter(([id]) => route === '*' || id === provider),
  )
  if (!protocols.some(([, api]) => api === undefined || api === 'openai-completions')) {
    return { message: 'A token is banned only on a pi-ai provider with `api: openai-completions`. Delete this entry.' }
  }
  const message = 'A token is banned only by the patched pi-ai adapter. Patch this dsh, or delete `banToken`.'
  if (banning !== 'impossible') return banning === 'sent' ? undefined : { message }
  return { message: '`banToken` cannot work here: it needs the patches, and this dsh takes none.', isHarmless: true }
}

/** The route that writes the summaries of `route`. */
function summarizerOf(route: string, { reroute }: Settings, all: Models[]): string {
  const typed = reroute.get(route)
  if (typed === undefined) return route
  const [provider = '', ...model] = route.split('/')
  const providers = all.flatMap((models) => models.providers)
  const known = {
    providers: [...providers.map(({ id }) => id), ...all.flatMap(({ unlisted }) => unlisted)],
    models: providers.flatMap(({ id, models }) => (id === provider ? models.map((own) => own.model) : [])),
  }
  return routeName(rerouteTarget(typed, { provider, model: model.join('/') }, known))
}

function routeFaults(settings: Settings, all: Models[], banning: Banning): PlacedFault[] {
  const faultOf = (option: string, route: string): Fault | undefined => {
    const unknown = unknownRoute(route, all)
    if (unknown && !unknown.isDoubtful) return unknown
    const target = summarizerOf(route, settings, all)
    if (option === 'reroute') return unknownRoute(target, all) ?? unknown
    if (target !== route && option === 'ahead') {
      return { message: 'No summary is written ahead on a route with `reroute`. Delete one of the two entries.' }
    }
    if (target !== route) return { message: `This option is matched after \`reroute\`. Write \`${target}\`.` }
    if (option === 'banToken') return whyNoBan(route, all, banning) ?? unknown
    return unknown
  }
  const faults: PlacedFault[] = []
  for (const [option, value] of Object.entries(settings)) {
    // Every option that the shim reads into a map is keyed by route.
    if (!(value instanceof Map)) continue
    for (const route of value.keys()) {
      const fault = faultOf(option, route)
      if (fault) faults.push({ ...fault, path: [option, route] })
    }
  }
  return faults
}

function faultsOf(config: unknown, all: Models[], banning: Banning): PlacedFault[] {
  if (config instanceof Expression) return []
  const plain = isFields(config)
    ? Object.fromEntries(Object.entries(config).filter(([, value]) => !hasExpression(value)))
    : config
  return [...refusals(plain), ...routeFaults(readConfig(plain).settings, all, banning)]
}

/**
 * @param models This profile's, then those of the home's other profiles, which a file outside the profile serves too.
 * @param banning Whether this dsh sends `banToken`, or could once it is patched.
 */
export function checkOptions(composition: Composition, models: Models[], banning: Banning): Finding[] {
  const mounts = mountsOf(composition)
  const leading = mounts.filter((mount) => mount === leadingMount(mounts, mount.preset))
  return leading.flatMap((mount) => {
    const setter = setterOf(mount, 'config', composition.written)
    const served = isShared(setter?.file, composition.profile) ? models : models.slice(0, 1)
    return faultsOf(mount.config, served, banning).map(({ path, message, isDoubtful, isHarmless }) => {
      const place = setter?.placeOf('config', ...path)
      if (isHarmless) return findingAt('warning', 'setting-ignored', place, message)
      const doubt = `This may have no effect. As far as dsh lists them, ${message}`
      return isDoubtful ? findingAt('warning', 'route-unknown', place, doubt) : ignoredSetting(place, message)
    })
  })
}
