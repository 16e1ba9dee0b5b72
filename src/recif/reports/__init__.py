"""Pure functions from a journal to state, Markdown and results."""
