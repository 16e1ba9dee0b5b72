"""Reads and writes the kinds of text that people and models use."""
