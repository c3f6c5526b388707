/** Makes a tool result fit a budget. */
const MARK = '…'

/** `text` in at most `maxChars` UTF-16 units. Text that already fits comes back unchanged. */
export function condense(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text
  const room = maxChars - MARK.length
  const head = text.slice(0, Math.ceil(room / 2)).replace(/[\ud800-\udbff]$/, '')
  const tail = text.slice(text.length - Math.floor(room / 2)).replace(/^[\udc00-\udfff]/, '')
  return head + MARK + tail
}
