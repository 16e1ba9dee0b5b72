"""Where sessions and checks run: on this machine, or on workers through Temporal."""
