"""The audit branch. `commits.py` divides a journal into commits, and `pages.py` writes their files."""
