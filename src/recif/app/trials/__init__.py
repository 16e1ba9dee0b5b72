"""Runs the same tasks under several configurations, to compare them."""
