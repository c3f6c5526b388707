/** Commands that we print for the user to paste. */

function forPosix(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`
}

/**
 * cmd.exe reads the line first, and expands `%NAME%` even between quotes, so each `%` stands outside them, escaped.
 * The program then reads `""` as a quote, and halves the backslashes that come before any quote.
 */
function forCmd(word: string): string {
  if (/^[\w+:./\\-]+$/.test(word)) return word
  const quote = (part: string): string => `"${part.replace(/\\+(?="|$)/g, '$&$&').replaceAll('"', '""')}"`
  return word.split('%').map(quote).join('^%')
}

/** Quoted for cmd.exe on Windows, and for a POSIX shell elsewhere. */
export function commandLine(words: readonly string[], platform: NodeJS.Platform = process.platform): string {
  return words.map(platform === 'win32' ? forCmd : forPosix).join(' ')
}
