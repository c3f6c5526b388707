/**
 * Preloaded into the CLI with `--import`. It strikes at step `FAULT_STEP` of the changes under
 * `FAULT_DIR`: `FAULT=kill` sends the process SIGKILL, `full` fails that step as a full disk would, and `pause` waits.
 */
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { dirname } from 'node:path'

const { FAULT, FAULT_DIR = '', FAULT_STEP } = process.env
const PAUSE_MS = 1500
let step = 0

function before(path: fs.PathLike): void {
  const counts = String(path).startsWith(FAULT_DIR) && fs.existsSync(path) && !String(path).includes('-lock-')
  if (!counts || ++step !== Number(FAULT_STEP)) return
  if (FAULT === 'kill') process.kill(process.pid, 'SIGKILL')
  if (FAULT === 'full') throw Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC' })
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_MS)
}

const { renameSync, rmSync } = fs
fs.renameSync = (from, to) => {
  before(from)
  renameSync(from, to)
}
fs.rmSync = (path, options) => {
  before(path)
  rmSync(path, options)
}

const { rename, rm, symlink, writeFile } = fs.promises
fs.promises.rename = (from, to) => {
  before(from)
  return rename(from, to)
}
fs.promises.rm = (path, options) => {
  before(path)
  return rm(path, options)
}
fs.promises.symlink = (target, path, type) => {
  before(dirname(String(path)))
  return symlink(target, path, type)
}
// The step is the moment at which the file is open and empty.
fs.promises.writeFile = async (file, content, options) => {
  await writeFile(file, '', options)
  before(String(file))
  return writeFile(file, content, options)
}
syncBuiltinESMExports()
