# For dsh 0.2: add this to $DSH_HOME/profiles/web/cordis.patch.yml, in place of the [] there. The other two files of
# this folder are the same preset for dsh 0.1.0. Set the shim up first, so that the name dsh-tool-choice resolves.
- insert:
    - id: preset-long-sessions
      name: '@deepseek-ai/dsh-agent-preset'
      config:
        id: long-sessions
        name: Long sessions
        description: File and shell tools, with summary requests that carry condensed tool output.
        plugins:
          # The options of this row apply to this preset's sessions only.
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
