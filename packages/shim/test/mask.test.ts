import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { mask, maskerFor } from '../src/text/mask.ts'

// Made up, and joined here so that no scanner takes this file for a leak.
const RANDOM = 'q7Zk2LmX9vB4nR8tY1cW5hJ3pD6sF0gA'
const HEX = '3f2a9c1e7b5d4086af13c9e2d7b64a05'

/** The credential stands between « and ». */
test.each([
  `Use «${'sk'}-proj-${RANDOM}» for now, and never touch main.`,
  `请用«${'sk'}-${HEX}»部署，不要动主分支。`,
  `Käytä tätä: «${'ghp'}_${RANDOM}», kiitos.`,
  `Ito ang gamitin mo «${RANDOM}».`,
  `«${'AKIA'}IOSFODNN7EXAMPLE» and «wJalrXUt9FEMI/K7MDe3G/bPxRfiCY4zX8mPl2Ky»`,
  `«${'eyJ'}hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl» has expired`,
  `-----BEGIN RSA ${'PRIVATE'} KEY-----«\n${RANDOM}\nAb1=»\n-----END RSA PRIVATE KEY-----\nDeploy with it.`,
  'postgres://app:«p@ss:w0rd»@db.example:5432/shop is the database',
  'redis://:«letmein»@cache.example',
  `git clone https://«${HEX}»@git.example/a/b.git`,
  'GET https://api.example/v1?user=7&access_token=«abcdef»&page=2',
  `https://maps.example/api?key=«${HEX}»&zoom=3`,
  `curl -H "Authorization: Bearer «abc.def-ghi»" -u admin:«letmein» https://api.example`,
  'mysql -u root -p«letmein» shop',
  'psql --password «letmein» shop',
  'export DB_PASSWORD=«swordfish» && make',
  'DEPLOY_TOKEN=«my-plain-value»\nREGION=eu-west-1',
  'password: «swordfish»\nuser: admin',
  '{"password": "«correct horse»", "port": 5432}',
  String.raw`{"command":"echo {\"api_key\": \"«plain»\"}\n«${'hf'}_${RANDOM}»"}`,
  'The password for staging is «hunter2». Keep it out of git.',
  `My API key is «${HEX}», thanks`,
  '数据库密码是«abc12345»，不要提交。',
  '密码：«swordfish»，用户名 admin',
  'パスワードは«hunter2»です。',
  'Das Passwort lautet «Sommer2024!»',
  'Пароль от базы: «qwerty123»',
  `El token de acceso es «${HEX}».`,
  'Set the password to «hunter2», or else my password is «correct-horse-battery».',
  'The password is "«open sesame»" today',
  '密码是«swordfish»',
  'STRIPE_KEY=«plainvalue» sshpass -p «letmein» ssh host',
  `here: «${'sk'}-1234567890» and «ya29.${RANDOM}»`,
  'JWT_SECRET=«my.super.secret»\npassword: «admin/2024»\n密码：«Abc.123.com»',
  'Server=db;Password=«Pa55w0rd»;Database=shop, or root:«s3cret99»@tcp(db:3306)/shop',
  '{"token": "«abcd1234»"} <password>«hunter22»</password>',
  '**Password:** «hunter22»',
  '- name: DB_PASSWORD\n  value: «hunter22»',
  'docker login -u me -p «letmein» && redis-cli -p 6379 -a «letmein» ping',
  '数据库密码我改成了«Abc12345»，API密钥：«abcd1234»',
  'The password is «swordfish». The old password is «Xy7(kk)2!».',
  'The password for the staging database at db.example.com is «hunter22»',
  'Salasana on «Tr0ub4dor&3» tänään',
])('masks %j', (marked) => {
  expect(mask(marked.replace(/[«»]/g, ''))).toBe(marked.replace(/«[^»]*»/g, '[masked]'))
})

test.each([
  `Revert commit ${HEX}1a2b3c4d and keep session 123e4567-e89b-42d3-a456-426614174000.`,
  `The key commit is ${HEX}.`,
  `sha256:${HEX}${HEX} and sha512-${RANDOM}${RANDOM}==`,
  `The sheet id is 1${RANDOM}, the call was toolu_01${RANDOM}.`,
  `Open https://docs.example/d/${RANDOM}/edit and /tmp/${RANDOM}/out.log`,
  'The key is in ~/.ssh/id_ed25519, the token in config/token2fa1.json. PWD=/home/me/app2',
  'Hash the password with argon2id. Fix the password: it is sent in clear.',
  'const token = getToken(); password = request.form.password; password: string',
  'API_KEY=$OPENAI_API_KEY, PASSWORD=${DB_PASSWORD}, max_tokens=4096, api_key: <your key>',
  'The cache key is user-profile-v2, and the sort key: createdAt.',
  'Rename convertUtf8ToBase64WithSha256Checksum in task-runner-configuration-v2, on React@18.2.',
  'ssh://git@git.example:22/a/b.git and http://localhost:3000/@scope/name',
  'Pin react to 18.2.0. The password bug is JIRA-1234; change the password hashing to argon2id.',
  `Rotate the key after deploying ${HEX}. Its primary key is 123e4567-e89b-42d3-a456-426614174000.`,
  '密码哈希算法改为argon2id，密码字段是password_hash。The password column is varchar255.',
  'The password is missing. The password is incorrect. The password is stored in a vault.',
  'SORT_KEY=created_at f(api_key=api_key)',
  `PWD=C:\\work\\app2 C:\\Temp\\${RANDOM}\\a.txt chatcmpl-${RANDOM}`,
  'docker run -u 1000:1000 -p8080:80 app',
])('keeps %j', (text) => {
  expect(mask(text)).toBe(text)
})

test('a password that was given is masked wherever it recurs, whatever its characters', () => {
  const masked = maskerFor([{ text: 'password: "p@ss:w0rd", and the old password is hunter22' }])
  expect(masked('login p@ss:w0rd -phunter22 hunter22@host')).toBe('login [masked] -p[masked] [masked]@host')
})

test('a key goes from any text, as it is or as JSON, and the words around it stay', async () => {
  const words = fc.array(fc.constantFrom('deploy', '部署', 'развернуть', 'نشر', 'src/a.ts', HEX, '😀', '\n', '"'))
  const key = fc
    .tuple(fc.constantFrom('sk-', 'sk-ant-api03-', 'ghp_', 'xoxb-', 'AIza'), fc.stringMatching(/^[A-Za-z0-9]{32,60}$/))
    .map(([prefix, rest]) => `${prefix}7Qx${rest}`)
  const property = fc.property(words, key, words, fc.constantFrom(' ', '\n', '：'), (before, secret, after, gap) => {
    const around = (middle) => [before.join(' '), middle, after.join(' ')].join(gap)
    expect(mask(around(secret))).toBe(around('[masked]'))
    expect(mask(JSON.stringify(around(secret)))).toBe(JSON.stringify(around('[masked]')))
    expect(mask(around('[masked]'))).toBe(around('[masked]'))
  })
  await fc.assert(property, { seed: 5521, numRuns: 300 })
})
