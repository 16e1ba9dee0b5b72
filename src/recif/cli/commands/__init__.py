"""The commands: their flags, and the call that each makes."""
