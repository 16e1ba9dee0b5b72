"""The ways in which a forge says no."""

from recif.core.errors import InputError, RecifError


class ForgeError(InputError):
    """The forge or the remote refused, and will again until something is changed."""

    code = "forge"

    def __init__(self, problem: str, fix: str = "", status: int = 0) -> None:
        super().__init__(problem, fix)
        self.status = status
        """That of the HTTP reply, if there was one."""


class Unavailable(ForgeError):
    """The forge could not be reached, or failed. A write may have taken effect all the same."""

    code = "forge_unavailable"


class RateLimited(RecifError):
    code = "rate_limit"
    exit_code = 3

    def __init__(self, problem: str, fix: str, reset_at: float) -> None:
        super().__init__(problem, fix)
        self.reset_at = reset_at
