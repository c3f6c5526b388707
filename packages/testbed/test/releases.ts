import { OLD_RELEASE, RELEASES } from '../src/dsh/hosts.ts'

/** A long scenario runs on both releases with SLOW, and else on the one that starts faster. */
export const SCENARIO_RELEASES = process.env.SLOW ? RELEASES : [OLD_RELEASE]
