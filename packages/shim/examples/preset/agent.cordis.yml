# For dsh 0.1.0: copy this folder to $DSH_HOME/.agent-presets/long-sessions. For dsh 0.2, see cordis.patch.yml. Set the
# shim up first, so that the name dsh-tool-choice resolves. The options of this row apply to this preset's sessions only.
- id: tool-choice
  name: dsh-tool-choice
  config:
    strategy: gate
    toolResultMaxChars: 2000

- { id: files, name: '@deepseek-ai/dsh-tool-fs' }
- { id: shell, name: '@deepseek-ai/dsh-tool-bash' }

# A preset keeps the services that it provides to itself, which is what the group is for.
- id: summaries
  name: cordis:group
  group: true
  isolate: { compaction: true }
  config:
    - { id: engine, name: '@deepseek-ai/dsh-compaction-basic' }
    - { id: slash-compact, name: '@deepseek-ai/dsh-command-compact' }
