/** Sums and figures for the testbed's tables. */
export const count = (value: number): string => Math.round(value).toLocaleString('en-US')
export const percent = (share: number): string => `${(share * 100).toFixed(1)}%`
export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0)
