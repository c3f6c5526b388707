import { expect, test } from 'vitest'
import { parseConfig, readConfig } from '../src/options/config.ts'
import { forRoute } from '../src/options/route.ts'

test.each([undefined, null, {}, { reroute: null, toolResultMaxChars: null }])('defaults: %j', (config) => {
  const none = new Map()
  expect(parseConfig(config)).toEqual({
    toolResultMaxChars: 0,
    quiet: false,
    reroute: none,
    strategy: none,
    banToken: none,
    record: true,
    lastResort: true,
    recall: true,
    ahead: none,
  })
})

test('quoted values mean what they say', () => {
  expect(parseConfig({ toolResultMaxChars: '2000', quiet: 'true' })).toMatchObject({
    toolResultMaxChars: 2000,
    quiet: true,
  })
  expect(parseConfig({ quiet: 'false' }).quiet).toBe(false)
})

test('what people really type is taken', () => {
  const typed = { quiet: 'Yes', record: 'off', lastResort: 'no', strategy: 'Cache_First', banToken: '<tool_call>' }
  expect(parseConfig(typed)).toMatchObject({
    quiet: true,
    record: false,
    lastResort: false,
    strategy: new Map([['*', 'cache-first']]),
    banToken: new Map([['*', '<tool_call>']]),
  })
  expect(parseConfig({ banToken: { mistral: ['TOOL_CALLS'] } }).banToken.get('mistral')).toBe('[TOOL_CALLS]')
  expect(parseConfig({ reroute: { 'p/a': 'p/b', 'p/b': 'c' } }).reroute.get('p/a')).toBe('c')
})

test.each([
  [true, { '*': true }],
  ['Off', { '*': false }],
  ['between turns', { '*': 'between-turns' }],
  [
    { local: 'betweenTurns', 'hub/a': 'yes' },
    { local: 'between-turns', 'hub/a': true },
  ],
])('ahead: %j', (ahead, byRoute) => {
  expect(Object.fromEntries(parseConfig({ ahead }).ahead)).toEqual(byRoute)
})

test('a bad value costs only itself', () => {
  const { settings, problems } = readConfig({ record: 'maybe', strategy: { a: 'fast', b: 'gate' }, quiet: true })
  expect(settings).toMatchObject({ record: true, quiet: true, strategy: new Map([['b', 'gate']]) })
  expect(problems).toHaveLength(2)
})

test('a reroute follows its chain, through model ids with slashes', () => {
  const { reroute } = parseConfig({ reroute: { 'hub/org/a': 'org/b', 'hub/org/b': 'c', 'other/c': 'org/a' } })
  expect(Object.fromEntries(reroute)).toEqual({ 'hub/org/a': 'c', 'hub/org/b': 'c', 'other/c': 'org/a' })
})

test('the most specific route wins', () => {
  const { strategy } = parseConfig({ strategy: { '*': 'gate', hub: 'cache-first', 'hub/org/a': 'auto' } })
  const of = (provider, model) => forRoute(strategy, { provider, model })
  expect([of('hub', 'org/a'), of('hub', 'b'), of('other', 'org/a')]).toEqual(['auto', 'cache-first', 'gate'])
})

test.each([
  [{ maxChars: 1 }, /unknown option "maxChars".*toolResultMaxChars/],
  [{ toolResultMaxChars: -1 }, /toolResultMaxChars is -1.*0 for no cap/],
  ...['', '2k', '2,000', 1.5, NaN, true].map((cap) => [
    { toolResultMaxChars: cap },
    /toolResultMaxChars is .*whole number/,
  ]),
  [{ quiet: 'loud' }, /quiet is "loud".*true or false/],
  [{ reroute: { 'p/a': 'b', 'p/b': 'a' } }, /reroute has a cycle: p\/a -> p\/b -> p\/a\. Remove/],
  [{ reroute: { 'p/a': 'a' } }, /reroute has a cycle/],
  [{ reroute: { a: 'b' } }, /reroute key "a".*provider\/model/],
  [{ reroute: { 'p/a': null } }, /reroute\["p\/a"\] is null/],
  [{ reroute: ['p/a'] }, /reroute is .*a map/],
  [{ strategy: 'fast' }, /strategy is "fast".*auto, cache-first, gate/],
  [{ strategy: { 'p/*': 'gate' } }, /strategy key "p\/\*"/],
  [{ summaryWords: '700 words' }, /summaryWords is "700 words".*whole number of words/],
  [{ ahead: 'idle' }, /ahead is "idle".*true, between-turns or false/],
  [{ banToken: { p: -1 } }, /banToken\["p"\] is -1/],
  ['quiet', /config is "quiet"/],
])('refuses %j', (config, message) => expect(() => parseConfig(config)).toThrow(message))

test.each([
  ['quite', 'quiet'],
  ['last_resort', 'lastResort'],
  ['maxChars', 'toolResultMaxChars'],
  ['toolChoice', undefined],
  ['lastModel', undefined],
])('the unknown option %s gets the suggestion %s', (key, meant) => {
  expect(/Write (\w+)/.exec(readConfig({ [key]: true }).problems[0])?.[1]).toBe(meant)
})
