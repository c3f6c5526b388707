import { expect, test } from 'vitest'
import { capture } from '../../src/bench/tool-output/capture.ts'
import { data } from '../../src/bench/tool-output/fixtures/data.ts'
import { files } from '../../src/bench/tool-output/fixtures/files.ts'
import { figuresOf } from '../../src/bench/tool-output/index.ts'

test('on live commands the condenser meets the targets', async () => {
  const { targets } = figuresOf(await capture([files, data]))
  expect(targets.map(({ holds }) => holds)).toEqual([true, true, true])
})
