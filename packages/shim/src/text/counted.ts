export const formatNumber = (value: number): string => value.toLocaleString('en-US')

export const counted = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`
