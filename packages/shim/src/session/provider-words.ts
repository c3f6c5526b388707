/** A provider's error as a person reads it. */

const MESSAGE_FIELD = /"message"\s*:\s*("(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*")/u

/** Adapters pass the response's JSON on, behind the status. Of that JSON only the message is kept. */
export function providerWords(error: string): string {
  const jsonStart = error.indexOf('{')
  const field = jsonStart < 0 ? undefined : MESSAGE_FIELD.exec(error.slice(jsonStart))?.[1]
  if (field === undefined) return error
  return error.slice(0, jsonStart).replace(/\[$/, '') + (JSON.parse(field) as string)
}
