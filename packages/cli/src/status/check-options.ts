/** Options that reach the shim and still do nothing: it refuses them, or no request is ever on their route. */
import { parseConfig } from 'dsh-tool-choice'
import { messageOf } from '../errors.ts'
import { SHIM } from '../setup/profiles.ts'
import type { Composition } from './composition.ts'
import { type Finding, findingAt, ignoredSetting } from './findings.ts'
import type { Models } from './models.ts'
import { leadingMount, mountsOf } from './mounts.ts'
import { isShared } from './profiles.ts'
import { type Row, setterOf } from './rows.ts'
import { Expression, fieldsOf, hasExpression, isFields, type Path } from './yaml-files.ts'

type Settings = ReturnType<typeof parseConfig>

interface Fault {
  path: Path
  message: string
  /** It may have an effect after all, through a model that cannot be listed here. */
  isDoubtful?: boolean
}

const MOST_SUGGESTIONS = 8

function refusalOf(config: unknown): string | undefined {
  try {
    parseConfig(config)
    return undefined
  } catch (error) {
    return `The shim uses its default, because ${messageOf(error)
      .replace(`${SHIM}: `, '')
      .replace(/^unknown/, 'this is an unknown')}`
  }
}

function routesOf(all: Models[]): string[] {
  return [
    ...new Set(
      all.flatMap(({ providers }) => providers.flatMap(({ id, models }) => models.map((model) => `${id}/${model.id}`))),
    ),
  ]
}

/** Why `route`, a provider or `provider/model`, matches no request. */
function unknownRoute(route: string, all: Models[]): Omit<Fault, 'path'> | undefined {
  const [name = '', ...rest] = route.split('/')
  const providers = all.flatMap((models) => models.providers)
  const own = providers.filter(({ id }) => id === name)
  const routes = routesOf(all)
  if (route === '*' || routes.includes(route)) return undefined
  if (own.length > 0 ? rest.length === 0 : all.some(({ unlisted }) => unlisted.includes(name))) return undefined

  const lower = route.toLowerCase()
  const endingIn = (end: string): string[] => routes.filter((known) => `/${known.toLowerCase()}`.endsWith(`/${end}`))
  const [meant] = [endingIn(lower), endingIn(rest.join('/').toLowerCase())].filter((found) => found.length > 0)
  const near = own.length > 0 ? routes.filter((known) => known.startsWith(`${name}/`)) : providers.map(({ id }) => id)
  const choices = [...new Set(meant ?? near)].slice(0, MOST_SUGGESTIONS).map((choice) => `\`${choice}\``)
  const cause = own.length > 0 ? `${name} has no model ${rest.join('/')}` : `dsh has no provider ${name}`
  return {
    message:
      `${cause}, so no request goes to \`${route}\`. ${choices.length > 0 ? `Write ${choices.join(' or ')}.` : ''}`.trim(),
    isDoubtful: own.length > 0 ? own.some(({ isOpen }) => isOpen) : all.some(({ isComplete }) => !isComplete),
  }
}

function whyNoBan(route: string, all: Models[], canBan: boolean): string | undefined {
  const [provider = ''] = route.split('/')
  const protocols = all.flatMap(({ piAiProtocols }) =>
    [...piAiProtocols].filter(([id]) => route === '*' || id === provider),
  )
  if (!protocols.some(([, api]) => api === undefined || api === 'openai-completions')) {
    return 'A token is banned only on a pi-ai provider with `api: openai-completions`. Delete this entry.'
  }
  return canBan
    ? undefined
    : 'A token is banned only by the patched pi-ai adapter. Patch this dsh, or delete `banToken`.'
}

function routeFaults({ reroute, strategy, banToken }: Settings, all: Models[], canBan: boolean): Fault[] {
  const targetOf = (route: string): string => {
    const prefix = `${route.split('/')[0]}/`
    const model = reroute.get(route) ?? ''
    // It may be typed with its provider, and a model's own id may start with that name too.
    return model.startsWith(prefix) && !routesOf(all).includes(prefix + model) ? model : prefix + model
  }
  const rerouted = (route: string): Omit<Fault, 'path'> | undefined => {
    const message = `This option is matched after \`reroute\`. Write \`${targetOf(route)}\`.`
    return reroute.has(route) && targetOf(route) !== route ? { message } : undefined
  }
  const ban = (route: string): Omit<Fault, 'path'> | undefined => {
    const message = whyNoBan(route, all, canBan)
    return message === undefined ? undefined : { message }
  }
  const at = (path: Path, fault: Omit<Fault, 'path'> | undefined): Fault[] => (fault ? [{ ...fault, path }] : [])
  return [
    ...[...reroute.keys()].flatMap((key) =>
      at(['reroute', key], unknownRoute(key, all) ?? unknownRoute(targetOf(key), all)),
    ),
    ...[...strategy.keys()].flatMap((key) => at(['strategy', key], unknownRoute(key, all) ?? rerouted(key))),
    ...[...banToken.keys()].flatMap((key) =>
      at(['banToken', key], unknownRoute(key, all) ?? rerouted(key) ?? ban(key)),
    ),
  ]
}

function faultsOf(config: unknown, all: Models[], canBan: boolean): Fault[] {
  if (config instanceof Expression) return []
  const refusal = isFields(config) ? undefined : refusalOf(config)
  if (refusal) return [{ path: [], message: refusal }]

  const options = Object.entries(fieldsOf(config)).filter(([, value]) => !hasExpression(value))
  const refused = options.flatMap(([key, value]): Fault[] => {
    const message = refusalOf({ [key]: value })
    if (!message) return []
    const entry = Object.entries(fieldsOf(value)).find(
      ([route, item]) => refusalOf({ [key]: { [route]: item } }) === message,
    )
    const isKeyAtFault = refusalOf({ [key]: undefined }) === message
    return [{ path: entry && !isKeyAtFault ? [key, entry[0]] : [key], message }]
  })
  const accepted = options.filter(([key]) => !refused.some(({ path }) => path[0] === key))
  return [...refused, ...routeFaults(parseConfig(Object.fromEntries(accepted)), all, canBan)]
}

/**
 * @param models This profile's, then those of the home's other profiles, which a file outside the profile serves too.
 * @param canBan Whether this dsh sends `banToken`.
 */
export function checkOptions(composition: Composition, models: Models[], canBan: boolean): Finding[] {
  const mounts = mountsOf(composition)
  const isLeading = (mount: Row): boolean => mount === leadingMount(mounts, mount.preset)
  return mounts.filter(isLeading).flatMap((mount) => {
    const setter = setterOf(mount, 'config', composition.written)
    const served = isShared(setter?.file, composition.profile) ? models : models.slice(0, 1)
    return faultsOf(mount.config, served, canBan).map(({ path, message, isDoubtful }) => {
      const place = setter?.placeOf('config', ...path)
      if (!isDoubtful) return ignoredSetting(place, message)
      return findingAt(
        'warning',
        'route-unknown',
        place,
        `This may have no effect. As far as dsh lists them, ${message}`,
      )
    })
  })
}
