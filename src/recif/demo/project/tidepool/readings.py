def summary(heights: list[float]) -> dict[str, float]:
    """The `low`, `high` and `range` of some tide heights. No heights is a ValueError."""
    low, high = min(heights, key=abs), max(heights, key=abs)
    return {"low": low, "high": high, "range": high - low}
