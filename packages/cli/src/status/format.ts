/** The report as text. What several profiles share is said once. */
import { escapeControls } from '../../../shim/src/internal.ts'
import { columns } from '../patching/wording.ts'
import { type Finding, IGNORED_SETTING, type ModelStatus, type Status } from './findings.ts'

/** Each distinct item, with the names that it came with. */
function merge<Item>(entries: [name: string | undefined, item: Item][]): [names: string, item: Item][] {
  const merged = new Map<string, { names: (string | undefined)[]; item: Item }>()
  for (const [name, item] of entries) {
    const key = JSON.stringify(item)
    merged.set(key, { names: [...(merged.get(key)?.names ?? []), name], item })
  }
  return Array.from(merged.values(), ({ names, item }) => [[...new Set(names)].join(', '), item])
}

function headline({ protected: isProtected, profiles, findings }: Status): string {
  const names = profiles.filter((profile) => profile.protected === isProtected).map(({ name }) => name)
  const isOnlySettings = findings.every(({ level, code }) => level !== 'problem' || code === IGNORED_SETTING)
  const verdict = isProtected ? 'Protected' : `NOT protected${isOnlySettings ? ' as configured' : ''}`
  return `${verdict}: profile${names.length > 1 ? 's' : ''} ${names.join(', ')}`
}

function modelCells({ route, contextWindow, dshStartsAt, shimStartsAt }: ModelStatus): string[] {
  const at = (tokens: number): string =>
    `at ${tokens.toLocaleString('en')} (${Math.round((100 * tokens) / contextWindow)}%)`
  const never = shimStartsAt === null ? 'never' : `never by dsh; the shim ${at(shimStartsAt)}`
  return [route, `window ${contextWindow.toLocaleString('en')}`, dshStartsAt === null ? never : at(dshStartsAt)]
}

function modelLines({ profiles }: Status): string[] {
  const entries = profiles.flatMap(({ name, models }) =>
    models.map((model): [string, string[]] => {
      const variesByPreset = models.some((other) => other !== model && other.route === model.route)
      return [variesByPreset ? `${name} (${model.presets.join(', ')})` : name, modelCells(model)]
    }),
  )
  const rows = merge(entries).map(([names, cells]) => [...cells, `in ${names}`])
  return rows.length > 0 ? ['Compaction starts', ...columns(rows)] : []
}

function findingLines(findings: Finding[]): string[] {
  return merge(findings.map(({ profile, level, message, add }) => [profile, { level, message, add }])).flatMap(
    ([names, { level, message, add }]) => [
      `${level}${names && ` in ${names}`}: ${message}`,
      // Not indented, so that it can be pasted.
      ...(add ? ['', ...add.yaml.split('\n'), ''] : []),
    ],
  )
}

export function formatStatus(status: Status): string {
  const { dsh, packages, home, profiles, findings, next } = status
  const sections = [
    [headline(status)],
    [`dsh ${dsh.version} at ${dsh.location}`, ...columns(packages.map(({ name, state }) => [name, state]))],
    [`Profiles in ${home}`, ...columns(profiles.map(({ name, shim }) => [name, `shim ${shim}`]))],
    modelLines(status),
    findingLines(findings),
    next.length > 0 ? ['Next:', ...next.map((command) => `  ${command}`), '  # Then restart dsh.'] : [],
  ]
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.map(escapeControls).join('\n').trimEnd())
    .join('\n\n')
}
