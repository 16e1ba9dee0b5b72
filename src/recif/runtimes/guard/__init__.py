"""What an agent may do: where it writes, what it runs, and when it must hand over."""
