"""Issues and pull requests: goals come from the first, and results go to the second."""
