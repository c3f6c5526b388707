/** What `setup` or `remove` did to each profile. One that fails never stops the others. */
import { UserError } from '../errors.ts'

/** A word or two for what was done, or why the profile is left as it was. */
export type Outcome = { done: string } | { left: string }

function outcomeOf(profile: string, change: (profile: string) => Outcome): Outcome {
  try {
    return change(profile)
  } catch (error) {
    if (error instanceof UserError) return { left: error.message }
    throw error
  }
}

/** Prints each profile as it is done, and returns those that are left. */
export function changeEach(profiles: string[], change: (profile: string) => Outcome): string[] {
  const width = Math.max(...profiles.map(({ length }) => length))
  return profiles.filter((profile) => {
    const outcome = outcomeOf(profile, change)
    const text = 'done' in outcome ? outcome.done : `LEFT: ${outcome.left}`
    console.log(`  ${profile.padEnd(width)}  ${text.replaceAll('\n', `\n${' '.repeat(width + 4)}`)}`)
    return 'left' in outcome
  })
}
