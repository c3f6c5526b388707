/** Stands in for a rewind plugin: `/rewind` puts a mark in the place of the last turn. */
import type { Agent, Host } from '../../../shim/src/host/types.ts'
import { notice } from '../../../shim/src/session/messages.ts'

export const name = 'rewind'
export const inject: string[] = ['commands']

function rewind({ session }: Agent): void {
  const events = session.events ?? session.snapshotEvents?.() ?? []
  const turn = events.slice(events.findLastIndex(({ type }) => type === 'turn/start'))
  const seqs = turn.filter(({ surfaceOp }) => surfaceOp !== undefined).map(({ seq }) => seq)
  const version = session.header?.version ?? 0
  const ends = version >= 3 ? { startSeq: seqs[0], endSeq: seqs.at(-1) } : { start: seqs[0], end: seqs.at(-1) }
  const mark = notice('rewound', 'A turn was rewound.', 'Rewound', version)
  session.append('user/message', mark, { surfaceOp: { op: 'replace', ...ends }, sourceEventSeqs: seqs })
}

export function apply(host: Host): void {
  host.get('commands')?.register({
    name,
    description: 'Take the last turn back',
    input: { hint: 'nothing' },
    async handler({ agent }) {
      rewind(agent)
      return { kind: 'success', text: 'Rewound.' }
    },
  })
}
