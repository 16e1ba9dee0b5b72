"""Git and checks: repositories, pooled worktrees and the commands run in them. Knows nothing of runs."""
