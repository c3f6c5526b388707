import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

/** dsh's data folder, by dsh's own rules: `$DSH_HOME` unless it is blank, with `~` expanded, else `~/.dsh`. */
export function dshHome(env: NodeJS.ProcessEnv = process.env, cwd: string = '.'): string {
  const configured = env.DSH_HOME
  if (!configured?.trim()) return join(homedir(), '.dsh')
  return resolve(
    cwd,
    configured.replace(/^~(?=$|[/\\])/, () => homedir()),
  )
}
