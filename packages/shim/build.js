import { join } from 'node:path'
import { buildShim } from '../../scripts/build.js'

await buildShim(join(import.meta.dirname, 'dist'))
