import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

/** dsh's data folder, by dsh's own rules: `$DSH_HOME` unless it is blank, with `~` expanded, else `~/.dsh`. */
export function dshHome(): string {
  const configured = process.env.DSH_HOME
  if (!configured?.trim()) return join(homedir(), '.dsh')
  return resolve(configured.replace(/^~(?=$|[/\\])/, () => homedir()))
}
