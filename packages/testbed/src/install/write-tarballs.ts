/** `pnpm tarballs`. */
import { join } from 'node:path'
import { REPO_ROOT } from '../paths.ts'
import { packInto } from './pack.ts'

for (const tarball of Object.values(await packInto(join(REPO_ROOT, 'tarballs')))) console.log(`wrote ${tarball}`)
