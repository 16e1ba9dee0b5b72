"""Judges work test by test: nothing regresses, nothing vanishes, and what is proven is said."""
