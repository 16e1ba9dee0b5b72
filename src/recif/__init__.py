"""Récif gives a goal to a team of AI agents and returns a git branch that passed its checks."""

__version__ = "0.1.0"
