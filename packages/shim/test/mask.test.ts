import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { credentialsIn, mask } from '../src/text/mask.ts'

// Made up, and joined here so that no scanner takes this file for a leak.
const RANDOM = 'q7Zk2LmX9vB4nR8tY1cW5hJ3pD6sF0gA'
const HEX = '3f2a9c1e7b5d4086af13c9e2d7b64a05'
const BEGIN = `-----BEGIN RSA ${'PRIVATE'} KEY-----`
const END = '-----END RSA PRIVATE KEY-----'
const MARK = mask('DB_PASSWORD=swordfish').slice('DB_PASSWORD='.length)

/** The credential stands between « and ». */
test.each([
  `Use «${'sk'}-proj-${RANDOM}» for now, and never touch main.`,
  `请用«${'sk'}-${HEX}»部署，不要动主分支。`,
  `For every call today use PAY_KEY=«${'sk'}_test_${RANDOM}».`,
  `Käytä tätä: «${'ghp'}_${RANDOM}», kiitos.`,
  `«${'AKIA'}Q7ZK2LMX5VB4NR6T» and AWS_SECRET_ACCESS_KEY=«wJalrXUt9FEMI/K7MDe3G/bPxRfiCY4zX8mPl2Ky»`,
  `«${'eyJ'}hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl» has expired`,
  `${BEGIN}\n«${RANDOM}${RANDOM}\n${RANDOM}${RANDOM}\nAb1=»\n${END}\nDeploy with it.`,
  `${BEGIN}\nProc-Type: 4,ENCRYPTED\n\n«${RANDOM}${RANDOM}»\nThe rest got lost`,
  'postgres://app:«p@ss:w0rd»@db.example:5432/shop is the database',
  'redis://:«letmein»@cache.example',
  `GET https://api.example/v1?user=7&access_token=«${HEX}»&page=2`,
  `curl -H "Authorization: Bearer «${HEX}»" https://api.example`,
  '{"Authorization": "Basic «dXNlcjpwdw==»"}',
  'export DB_PASSWORD=«swordfish» && make',
  'Use DB_PASSWORD=«correct_horse_battery». Keep it out of git.',
  `OPENAI_API_KEY="«${'sk'}-${RANDOM}»"\nREGION=eu-west-1`,
  'password: «hunter22»\nuser: admin',
  '{"password": "«Xy7(kk)2!»", "port": 5432}',
  `connect(user='app', password='«swordfish»')`,
  `const clientSecret = '«${RANDOM}»'`,
  'Server=db;Password=«Tr0ub4dor&3»;Database=shop',
  'psql --password=«hunter22» shop',
])('masks %j, also as JSON, and only once', (marked) => {
  const text = marked.replace(/[«»]/g, '')
  const masked = marked.replace(/«[^»]*»/g, MARK)
  expect(mask(text)).toBe(masked)
  expect(mask(JSON.stringify(text))).toBe(JSON.stringify(masked))
  expect(mask(masked)).toBe(masked)
})

test.each([
  'SHARD_KEY=tenant_id',
  'Set MAX_TOKEN=200000. Never write more than 200000 rows.',
  'STORAGE_KEY="todos-v2"',
  'privateKey: Uint8Array',
  `Fill in 1${RANDOM}_x-Tb4Rw9Qe today.`,
  'password: SecretStr',
  'connect(user=name, password=db_pw)',
  'connect(password=pw2024) and dict(PASSWORD=db_pw, USER=name)',
  'apiKey: Uint8Array\nsecret: bytes32\npassword: string\npassword: Argon2Hash',
  'const token = getToken(); password = request.form.password; API_KEY=os.environ["KEY"]',
  'API_KEY=$OPENAI_API_KEY PASSWORD=${DB_PASSWORD} SECRET=process.env.S3 PASSWORD=%DB_PW% API_KEY=OTHER_VALUE',
  'api_key: <your key>\nAPI_KEY=your-key-here\npassword: "changeme"\nAPI_KEY="test-api-key"\nPASSWORD=********',
  `API_KEY=${'sk'}-... or ${'sk'}-${'x'.repeat(32)} or ${'AKIA'}IOSFODNN7EXAMPLE`,
  'DB_PASSWORD=/run/secrets/db API_KEY=op://vault/item/field PASSWORD_FILE=db1.txt PWD=/home/me/app2',
  'REQUIRE_PASSWORD=true SHOW_PASSWORD=disabled MIN_PASSWORD=12 EOS_TOKEN=endoftext max_tokens=4096',
  'existingSecret: postgres-creds\nsecret: tls-cert-2024',
  '{"password": "Passwort", "forgotPassword": "Forgot it?", "secret": "密钥"}',
  'Password: 12-128 characters. Fix the password: it is sent in clear. The password is missing.',
  'Authorization: Bearer $TOKEN, Authorization: Bearer <token>, Authorization: Bearer #{jwt}',
  'Authorization: Basic authentication is off.',
  'postgres://user:password@host postgres://postgres:postgres@localhost mysql://app:${PW}@db',
  'ssh://git@git.example:22/a/b.git and http://localhost:3000/@scope/name',
  `It starts with ${BEGIN} and ends with ${END}.`,
  'npm_package_optionalDependencies hf_hub_download sk-learn-is-a-library task-0123456789abcdef0123',
  `Revert commit ${HEX}1a2b3c4d and keep session 123e4567-e89b-42d3-a456-426614174000.`,
])('keeps %j', (text) => {
  expect(mask(text)).toBe(text)
})

test('each mark carries its own address', () => {
  const masked = mask('A_SECRET=swordfish\nB_SECRET=hunter22', ([start]) => `@7:${start}`)
  expect(masked).toMatch(/^A_SECRET=\[.*recall_history @7:9\]\nB_SECRET=\[.*recall_history @7:28\]$/)
})

test('long-credential: a value of any length is one credential', () => {
  for (const chars of [33_000, 4_000_000]) {
    const value = RANDOM.repeat(chars / RANDOM.length)
    for (const before of ['API_KEY=', 'secret: "', 'Authorization: Bearer ', `${BEGIN}\n`]) {
      expect(credentialsIn(`${before}${value}"`)).toEqual([[before.length, before.length + value.length]])
    }
  }
})

test('megabytes of near misses take linear time', () => {
  const starts = ['password=', 'password="', 'secret: ', '://a:', 'eyJa.', 'sk-', 'Authorization: Basic ', `${BEGIN}\n`]
  for (const start of starts) {
    for (const filler of [start, '$', '.', ' ', '\\n', '-', '密']) {
      const text = start + filler.repeat(1_000_000 / filler.length)
      const before = process.cpuUsage()
      mask(text)
      expect(process.cpuUsage(before).user, start + filler).toBeLessThan(2_000_000)
    }
  }
})

test('a key goes from any text, as it is or as JSON, and the words around it stay', async () => {
  const words = fc.array(fc.constantFrom('deploy', '部署', 'развернуть', 'نشر', 'src/a.ts', HEX, '😀', '\n', '"'))
  const key = fc
    .tuple(fc.constantFrom('sk-', 'sk-ant-api03-', 'ghp_', 'xoxb-'), fc.stringMatching(/^[A-Wa-w0-9]{32,60}$/))
    .map(([prefix, rest]) => `${prefix}7Q${rest}`)
  const property = fc.property(words, key, words, fc.constantFrom(' ', '\n', '：'), (before, secret, after, gap) => {
    const around = (middle) => [before.join(' '), middle, after.join(' ')].join(gap)
    expect(mask(around(secret))).toBe(around(MARK))
    expect(mask(JSON.stringify(around(secret)))).toBe(JSON.stringify(around(MARK)))
  })
  await fc.assert(property, { seed: 5521, numRuns: 300 })
})
