/** `pnpm time-setup`. Fails when a limit is missed. */
import { measureSetup, SETUP_LIMITS } from './measure-setup.ts'
import { Repository } from './repository.ts'

using repository = await Repository.ofWorkTree()
const { seconds, cpuSeconds, megabytes, packages } = await measureSetup(repository)
console.log(
  `time       ${seconds.toFixed(1)} s (limit ${SETUP_LIMITS.seconds}), with ${cpuSeconds.toFixed(1)} s of CPU`,
)
console.log(`downloads  ${megabytes.toFixed(0)} MB (limit ${SETUP_LIMITS.megabytes}), in ${packages.length} packages`)
if (seconds >= SETUP_LIMITS.seconds || megabytes >= SETUP_LIMITS.megabytes) process.exitCode = 1
