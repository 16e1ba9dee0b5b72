"""Reads runs from outside: one as it goes, or all of a project's."""
