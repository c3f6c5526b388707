/** A git repository of the work tree as it stands, so that uncommitted changes are installed too. */
import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { REPO_ROOT } from '../paths.ts'
import { runOrThrow } from '../process.ts'

const IDENTITY = '-c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false'

/** Dispose to delete it. */
export class Repository implements Disposable {
  readonly dir: string = mkdtempSync(join(tmpdir(), 'dsh-tool-choice-repo-'))
  /** The manual's `$REPO`. */
  readonly url: string = pathToFileURL(this.dir).href

  static async ofWorkTree(): Promise<Repository> {
    const repository = new Repository()
    const files = await runOrThrow('git', ['ls-files', '-coz', '--exclude-standard'], { cwd: REPO_ROOT })
    for (const file of files.split('\0')) {
      if (file && existsSync(join(REPO_ROOT, file))) cpSync(join(REPO_ROOT, file), join(repository.dir, file))
    }
    await runOrThrow('git', ['init'], { cwd: repository.dir })
    await repository.commit()
    return repository
  }

  async commit(): Promise<void> {
    await runOrThrow('sh', ['-ec', `git add .; git ${IDENTITY} commit --no-verify -m test`], { cwd: this.dir })
  }

  [Symbol.dispose](): void {
    rmSync(this.dir, { recursive: true, force: true })
  }
}
