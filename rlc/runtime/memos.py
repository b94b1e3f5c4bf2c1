"""Slow functions of a clock or a count. All lanes share a table of the values that any has worked out lately.

A place has the inverted bits of the clock, so that one of zeros matches none, and the bits of the value.
"""

import numpy as np

from .jit import inline, rarely
from .records import MEMO_PLACES


@inline
def _place(clock: float) -> np.int64:
    """A whole number that is added to 2^52 stands in the sum's lowest bits."""
    return np.float64(clock + 2.0**52).view(np.int64) & (MEMO_PLACES - 1)


@inline
def lacks(memo: np.ndarray, clock: float) -> bool:
    return rarely(memo[_place(clock), 0] != ~np.float64(clock).view(np.int64))


@inline
def keep(memo: np.ndarray, clock: float, value: float) -> None:
    memo[_place(clock), 0], memo[_place(clock), 1] = ~np.float64(clock).view(np.int64), np.float64(value).view(np.int64)


@inline
def recall(memo: np.ndarray, clock: float) -> float:
    return np.int64(memo[_place(clock), 1]).view(np.float64)
