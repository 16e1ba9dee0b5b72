"""What executes a session: adapters, the supervisor and the guard. Knows nothing of runs."""
