/** A provider's prompt cache, which never forgets. A lookup takes time linear in the prompt. */

type Branches = Map<string, Branches>

function sharedLength(a: string, b: string): number {
  let length = 0
  while (length < a.length && a[length] === b[length]) length++
  return length
}

/** A prompt is a list of parts, such as messages. */
export class PrefixCache {
  readonly #root: Branches = new Map()

  /** The length in characters of the longest start that the prompt shares with a stored one. */
  lookUp(parts: readonly string[]): number {
    let branches = this.#root
    let length = 0
    for (const part of parts) {
      const next = branches.get(part)
      if (next === undefined) return length + Math.max(0, ...[...branches.keys()].map((key) => sharedLength(part, key)))
      length += part.length
      branches = next
    }
    return length
  }

  store(parts: readonly string[]): void {
    let branches = this.#root
    for (const part of parts) {
      const next: Branches = branches.get(part) ?? new Map()
      branches.set(part, next)
      branches = next
    }
  }
}
