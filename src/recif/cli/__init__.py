"""The command line: a thin layer over `recif.app`, which each command imports only when it runs."""
