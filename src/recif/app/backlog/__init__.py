"""Works through many tickets under one budget, each in a run of its own."""
