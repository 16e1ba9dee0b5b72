"""Typed data and errors, with the configuration, secrets, formats and system helpers that all layers use."""
