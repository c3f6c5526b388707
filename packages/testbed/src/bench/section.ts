/** A section of `pnpm bench` is a folder here whose `index.ts` exports `run`. */

export interface BenchOptions {
  /** The lengths of the two sessions that `speed` compares. */
  steps: [usual: number, large: number]
  /** Store this run's figures in the docs. */
  updateDocs: boolean
  /** A folder of dsh session logs. */
  logs?: string
}

export interface Section {
  /** Prints the section's figures, and resolves to whether its targets hold. */
  run: (options: BenchOptions) => Promise<boolean>
}
