packages:
  - packages/*

# `pnpm start` and `pnpm test` install first on a fresh clone.
verifyDepsBeforeRun: install

# dsh 0.1.0-rc.8 does not boot with the later versions that its ranges allow.
overrides:
  '@deepseek-ai/cordis-plugin-hmr': 1.0.17
  '@deepseek-ai/cordis-plugin-loader': 1.0.3

# patch-package and the type checker look for these in the top node_modules.
publicHoistPattern:
  - '@deepseek-ai/cordis'
  - '@deepseek-ai/dsh-compaction-basic'
  - '@deepseek-ai/dsh-llm'
  - '@deepseek-ai/dsh-llm-deepseek'
  - '@deepseek-ai/dsh-llm-pi-ai'

allowBuilds:
  '@deepseek-ai/dsh-subprocess-local': false
  '@google/genai': false
  esbuild: true
  koffi: false
  node: true
  node-pty: false
  pnpm: true
  protobufjs: false
