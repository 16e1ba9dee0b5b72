"""The worker that serves the Temporal executor's jobs on another machine."""
