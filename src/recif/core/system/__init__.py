"""Files, git, locks, processes and threads."""
