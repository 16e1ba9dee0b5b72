"""Python imports this at start-up. It installs the hooks, then gives way to the module that it hides.

Python 2 must be able to read it.
"""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
if sys.version_info >= (3, 6):  # noqa: UP036
    __import__("_recif.startup")
sys.path[:] = [_place for _place in sys.path if os.path.abspath(_place) != _here]

_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as _error:
    if "sitecustomize" not in str(_error):
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
