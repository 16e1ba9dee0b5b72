"""From tickets to recall. Knows nothing of runs."""
