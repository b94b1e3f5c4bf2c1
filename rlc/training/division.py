"""Dividing runs and budgets into parts, in exact integers."""


def ceil_div(total: int, divisor: int) -> int:
    return -(-total // divisor)


def equal_part(total: int, most: int) -> int:
    """The size of a part, if the total is cut evenly into as few parts as have at most `most` each."""
    return ceil_div(total, ceil_div(total, most))
