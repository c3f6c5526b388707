/** What `patch` and `unpatch` decide. Each returns the lines to print. */
import { UserError } from '../errors.ts'
import { cliCommand } from '../install/next-commands.ts'
import { pathOf } from './files.ts'
import { filesOf, type Inspection, type InspectedPackage } from './inspect.ts'
import { assertWritable, isChange, type Replacement, replaceFiles } from './replace.ts'
import { checkWire } from './wire-check.ts'
import { columns, NATIVE_NOTE, REINSTALL, SHIM_COVERS, unverifiedNote } from './wording.ts'

export interface ChangeOptions {
  /** The folder that the user named, for the commands that are suggested. */
  dir?: string
  dryRun?: boolean
  try?: boolean
}

/** `--try` found that the patches do not suit this dsh. */
export class TryFailed extends UserError {
  constructor(reason: string) {
    super(`${reason}\nNothing was changed. ${SHIM_COVERS}`)
  }
}

type Goal = 'patched' | 'original'

function listed(paths: string[]): string {
  return paths.map((path) => `\n  ${path}`).join('')
}

function plan(targets: InspectedPackage[], goal: Goal): Replacement[] {
  const edited: string[] = []
  const replacements = filesOf(targets).flatMap((file) => {
    const { current, original, [goal]: wanted } = file
    if (current && original && wanted) return { ...file, current, original, wanted }
    if (current || goal === 'patched') edited.push(pathOf(file))
    return []
  })
  if (edited.length > 0) {
    throw new UserError(
      `These files were edited or deleted locally:${listed(edited)}\nNothing was changed. ${REINSTALL}\n${SHIM_COVERS}`,
    )
  }
  assertWritable(replacements)
  return replacements
}

function carryOut(targets: InspectedPackage[], replacements: Replacement[], goal: Goal, dryRun = false): string[] {
  if (!dryRun) replaceFiles(replacements)
  const changes = replacements.filter(isChange)
  const [changed, unchanged] = goal === 'patched' ? ['patched', 'already patched'] : ['restored', 'not patched']
  const rows = targets.map(({ name, dir }) => {
    const files = changes.filter(({ packageDir }) => packageDir === dir).map(({ file }) => file)
    if (files.length === 0) return [name, unchanged, '']
    return [name, dryRun ? `would be ${changed}` : changed, files.join(', ')]
  })
  const outcome = dryRun ? 'Dry run: nothing was changed.' : 'Restart dsh if it is running.'
  const passedOver = goal === 'patched' ? filesOf(targets).filter((file) => file.passedOver) : []
  const notes = passedOver.map(
    (file) => `The types in ${pathOf(file)} do not fit and stay as they are. dsh needs none.`,
  )
  return [...columns(rows), ...notes, changes.length === 0 ? 'Nothing to do.' : outcome]
}

async function tryPatches({ dsh, targets, missing }: Inspection, dryRun?: boolean): Promise<string[]> {
  if (missing.length > 0) throw new TryFailed(`The patches do not fit: this dsh lacks${listed(missing)}`)
  const misfits = filesOf(targets).filter(({ current, original, patched }) => !current || (original && !patched))
  if (misfits.length > 0) throw new TryFailed(`The patches do not fit these files:${listed(misfits.map(pathOf))}`)
  const replacements = plan(targets, 'patched')
  const failure = await checkWire(dsh, targets)
  if (failure) throw new TryFailed(`The patches fit, but failed the check on loopback: ${failure}`)
  const passed = 'The patches fit, and the patched adapters put tool_choice on the wire.'
  return [passed, ...carryOut(targets, replacements, 'patched', dryRun)]
}

export async function patch(inspection: Inspection, { dir, dryRun, try: tries }: ChangeOptions): Promise<string[]> {
  const { dsh, support, patchVersion, targets } = inspection
  if (support === 'native') return [NATIVE_NOTE, 'Nothing was changed.']
  if (support === 'verified') {
    const lines = carryOut(targets, plan(targets, 'patched'), 'patched', dryRun)
    const note = `The files to patch are those of dsh ${patchVersion}, on which the patches are verified.`
    return patchVersion === dsh.version ? lines : [note, ...lines]
  }
  if (tries) return tryPatches(inspection, dryRun)
  return [
    unverifiedNote(inspection),
    `Nothing was changed. ${SHIM_COVERS}`,
    `To see that it is loaded, run: ${cliCommand('status', dir)}`,
    targets.length > 0 && targets.every(({ state }) => state === 'patched')
      ? 'The patches from an earlier `patch --try` are in place.'
      : `To test the patches here, and keep them if they work, run: ${cliCommand('patch', dir, '--try')}`,
  ]
}

export async function unpatch({ targets }: Inspection, { dryRun }: ChangeOptions): Promise<string[]> {
  return carryOut(targets, plan(targets, 'original'), 'original', dryRun)
}
