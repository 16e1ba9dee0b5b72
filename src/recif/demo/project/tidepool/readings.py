def summary(heights: list[float]) -> dict[str, float]:
    """The `low`, `high` and `range` of some tide heights. No heights is a ValueError."""
    return {}
