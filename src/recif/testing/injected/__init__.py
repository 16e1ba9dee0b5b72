"""What is loaded into a project's test runners. It is copied out as `_recif`, and imports nothing of Récif.

The Python hooks run in the project's own interpreter, so they keep to Python 3.6. The shims of Go, Cargo and
bun run in Récif's.
"""
