import { splitCheckpoint } from 'dsh-tool-choice'
import { isFromUser } from '../../shim/src/checkpoint/items.ts'
import { readRecord } from '../../shim/src/checkpoint/record.ts'

/** The parts of the checkpoint that a request holds. */
export const checkpointIn = ({ body }) => {
  const texts = body.messages.map(({ content }) =>
    Array.isArray(content) ? content.map(({ text }) => text).join('') : content,
  )
  const framed = texts.find((text) => text?.includes('<compacted-summary>'))
  return splitCheckpoint(framed?.slice(0, framed.lastIndexOf('</compacted-summary>') + 20) ?? '')
}

export const itemsIn = (record) => readRecord(record).items

export const wordsOfUserIn = (record) =>
  itemsIn(record)
    .filter(isFromUser)
    .map(({ text }) => text)
    .join('\n')
