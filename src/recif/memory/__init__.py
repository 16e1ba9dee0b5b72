"""From tickets to recall. It knows nothing of runs, and is handed git and a model as functions."""
