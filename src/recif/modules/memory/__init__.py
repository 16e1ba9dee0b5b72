"""Memory's part in a run: recall before each session, and tickets when it adjourns."""
