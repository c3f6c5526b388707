# Copy this folder to $DSH_HOME/.agent-presets/long-sessions. The name dsh-tool-choice resolves from the profile, so
# add the package there first. The options of this row apply to this preset's sessions only.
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
