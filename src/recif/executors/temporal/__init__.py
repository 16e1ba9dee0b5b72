"""Runs sessions and checks on other machines: Temporal carries small messages, and git all the rest."""
