/** A section of `pnpm bench` is a folder here whose `index.ts` exports `run`. `commands/bench.ts` lists them. */

export interface BenchOptions {
  /** The lengths of the two sessions that `speed` compares. */
  steps: [usual: number, large: number]
  /** Store this run's figures in the docs. */
  updateDocs: boolean
  /** A folder of dsh session logs. */
  logs?: string
}

export interface Target {
  name: string
  measured: string
  holds: boolean
}

export interface Figures {
  /** Markdown. */
  table: string
  targets: Target[]
  /** Any machine gets these figures, so the docs must show them too. */
  isRepeatable?: boolean
}

export interface Section {
  run: (options: BenchOptions) => Promise<Figures>
}

export function everyRow<Row>(name: string, rows: readonly Row[], holds: (row: Row) => boolean): Target {
  return { name, measured: `${rows.filter(holds).length} of ${rows.length}`, holds: rows.every(holds) }
}
