/** The environment of a fixture's commands: in English, and free of the user's settings for git and colour. */
import { devNull } from 'node:os'
import { toolEnvironment } from '../../process.ts'

export function fixtureEnvironment(): NodeJS.ProcessEnv {
  const inherited = Object.entries(toolEnvironment()).filter(([name]) => !/^(?:GIT_|CI$|GITHUB_)|COLOR/.test(name))
  const identity = ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'Fixture'],
    [`GIT_${role}_EMAIL`, 'fixture@example.com'],
    [`GIT_${role}_DATE`, '2025-01-06T09:00:00Z'],
  ])
  return {
    ...Object.fromEntries([...inherited, ...identity]),
    LC_ALL: 'C',
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: '1',
  }
}
