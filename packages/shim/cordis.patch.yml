- insert:
    - id: tool-choice
      name: dsh-tool-choice
