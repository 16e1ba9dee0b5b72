"""Records each test's outcome, whatever command runs the tests. It knows nothing of runs."""

from recif.testing.recorder import Recorder

__all__ = ["Recorder"]
