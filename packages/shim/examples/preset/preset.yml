name: Long sessions
description: File and shell tools, with compaction that commits only a real summary.
