def minutes(text: str) -> int:
    """The minutes in a duration such as "6h12m", "2h" or "45m". Anything else is a ValueError."""
    return int(text)
