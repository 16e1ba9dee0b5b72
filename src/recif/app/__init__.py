"""Use cases and wiring: the Python API."""
