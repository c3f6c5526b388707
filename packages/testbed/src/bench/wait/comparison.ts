/** The same session on stock dsh and with the shim, and the table of both. */
import { shimRow } from '../../dsh/sandbox.ts'
import { count } from '../../numbers.ts'
import { formatTable } from '../../table.ts'
import { measure, type StartServer } from './session.ts'
import type { Totals } from './totals.ts'
import type { Workload } from './workload.ts'

export interface Row {
  label: string
  server: StartServer
  workload: Workload
  shimConfig?: object
}

export interface Comparison {
  label: string
  stock: Totals
  shim: Totals
}

/** The two run at once, so that other work on the machine slows both alike. */
export async function compare({ label, server, workload, shimConfig }: Row): Promise<Comparison> {
  const runs = [measure(server, workload, []), measure(server, workload, [shimRow(shimConfig)])] as const
  // If one fails, the other must still end its processes.
  await Promise.allSettled(runs)
  const [stock, shim] = await Promise.all(runs)
  return { label, stock, shim }
}

export const ratioOf = ({ stock, shim }: Comparison, key: keyof Totals): number => shim[key] / stock[key]

const toTenths = (value: number): number => Math.round(value * 10) / 10

export function tableOf(comparisons: readonly Comparison[]): string {
  const cells = comparisons.map((comparison) => {
    const { label, stock, shim } = comparison
    return [
      label,
      `${toTenths(stock.compactions)} / ${toTenths(shim.compactions)}`,
      String(toTenths(shim.summaryRequests)),
      `${count(stock.waitSeconds)} / ${count(shim.waitSeconds)}`,
      ratioOf(comparison, 'waitSeconds').toFixed(2),
      shim.heldSeconds.toFixed(1),
      `${count(stock.lostTokens)} / ${count(shim.lostTokens)}`,
      `${count(stock.prefilledTokens)} / ${count(shim.prefilledTokens)}`,
      ratioOf(comparison, 'bill').toFixed(2),
    ]
  })
  const header = [
    'Server and session',
    'Compactions',
    'Asked',
    'Wait, s',
    'Ratio',
    'Held, s',
    'Lost',
    'Prefilled',
    'Bill',
  ]
  return formatTable(header, cells)
}
