"""Typed data, errors, configuration, lenient reading and atomic writing."""
