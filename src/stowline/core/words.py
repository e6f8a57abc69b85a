"""Wording that messages and reports share."""


def counted(count: int, noun: str) -> str:
    """Return a number with a regular noun, such as "1 order" or "1,200 orders"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
