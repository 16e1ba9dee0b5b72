"""Repackages other tools' agents as a team: reads leniently, writes strictly, and reports the difference."""
