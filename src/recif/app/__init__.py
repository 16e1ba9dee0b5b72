"""Use cases, a folder for each, and the Python API over them."""
