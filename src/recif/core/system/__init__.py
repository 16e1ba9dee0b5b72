"""Files, locks, processes and threads."""
