"""Récif gives a goal to a team of AI agents and returns a git branch that passed its checks."""

__version__ = "0.1.0"

TYPE_CHECKING = False  # Every supervisor imports this file, and importing `typing` is not free.
if TYPE_CHECKING:
    from recif._public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if name.startswith("_") and name != "__all__":
            raise AttributeError(name)
        from recif import _public

        return getattr(_public, name)
