"""A project's memory for people and programs, and the upkeep that needs a model."""
