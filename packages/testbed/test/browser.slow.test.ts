import { chromium } from 'playwright-core'
import { expect, test } from 'vitest'
import { hostFor, OLD_RELEASE } from '../src/dsh/hosts.ts'
import { Sandbox, shimRow } from '../src/dsh/sandbox.ts'
import { startWeb } from '../src/dsh/web.ts'
import { runProcess } from '../src/process.ts'
import { CASES } from '../src/simulator/cases.ts'
import { startProvider } from '../src/simulator/provider.ts'
import { TASK_DONE, taskPrompt, writeTaskFiles } from '../src/simulator/task.ts'

async function findChromium() {
  const { stdout } = await runProcess('sh', ['-c', 'command -v chromium chromium-browser google-chrome'])
  const path = process.env.CHROMIUM ?? stdout.split('\n')[0]
  if (!path) throw new Error('This test needs Chromium: put `chromium` on PATH, or name a binary in CHROMIUM.')
  return path
}

// The page of the current release's wheel does not boot. SCREENSHOT names a file for the README's picture.
test('in the browser, a model that never summarizes gets one row, and /compaction answers', async () => {
  const executablePath = await findChromium()
  using provider = await startProvider(CASES.hopeless)
  using sandbox = new Sandbox({ baseURL: provider.baseURL, plugins: [shimRow()] })
  writeTaskFiles(sandbox.cwd)
  await using web = await startWeb(sandbox, await hostFor(OLD_RELEASE))
  await web.prompt(await web.createSession(), taskPrompt(7))

  await using browser = await chromium.launch({ executablePath, args: ['--disable-quic'] })
  const page = await browser.newPage({ viewport: { width: 1200, height: 1250 }, locale: 'en-US' })
  page.setDefaultTimeout(120_000)
  await page.goto(web.url())
  await page.getByRole('button', { name: 'Continue' }).click()
  await page.getByText('Ungrouped').click()
  await page.getByText('Reading notes').first().click()
  await page.getByText(TASK_DONE).waitFor()
  expect(await page.getByRole('button', { name: /^compaction .*To fix it/ }).count()).toBe(1)

  const input = page.getByRole('textbox', { name: 'Message the agent' })
  await input.pressSequentially('/compaction ')
  await input.press('Enter')
  await page.getByRole('button', { name: /^compaction Protected/ }).click()
  const answer = page.getByText(/So far:/).last()
  expect(await answer.innerText()).toMatch(/of 16,384 tokens[^]*1 model-free checkpoint/)
  if (process.env.SCREENSHOT) {
    await page.screenshot({ path: process.env.SCREENSHOT, clip: { x: 330, y: 80, width: 820, height: 920 } })
  }
})
