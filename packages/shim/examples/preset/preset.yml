name: Long sessions
description: File and shell tools, with summary requests that carry condensed tool output.
