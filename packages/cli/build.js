import { join } from 'node:path'
import { buildCli } from '../../scripts/build.js'

await buildCli(join(import.meta.dirname, 'dist'))
