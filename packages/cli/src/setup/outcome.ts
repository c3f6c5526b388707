/** What `setup` or `remove` did to each profile. One that fails never stops the others. */
import { codeOf, messageOf, UserError } from '../errors.ts'

/** Returns a word or two for what was done, or throws why the profile is left. */
type ProfileChange = (profile: string) => Promise<string>

/** Prints each profile as it is done, and returns those that are left. */
export async function changeEach(profiles: string[], change: ProfileChange): Promise<string[]> {
  const width = Math.max(...profiles.map(({ length }) => length))
  const left: string[] = []
  for (const profile of profiles) {
    const text = await change(profile).catch((error: unknown) => {
      if (!(error instanceof UserError) && codeOf(error) === undefined) throw error
      left.push(profile)
      return `NOT DONE: ${messageOf(error)}`
    })
    console.log(`  ${profile.padEnd(width)}  ${text.replaceAll('\n', `\n${' '.repeat(width + 4)}`)}`)
  }
  return left
}
