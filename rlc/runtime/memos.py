"""Slow functions of a clock or a count. All lanes share a table of the values that any has worked out lately.

Its first row has each place's key, and its second the values. A key is the clock plus 2^52: it is never 0, as a new
place's is, and its lowest bits are the clock's.
"""

from typing import Any

import numpy as np

from . import rows
from .jit import inline
from .records import MEMO_PLACES

_KEY = 2.0**52


@inline
def _place(clock: float) -> np.int64:
    return np.float64(clock + _KEY).view(np.int64) & (MEMO_PLACES - 1)


@inline
def lacks(memo: np.ndarray, clock: float) -> bool:
    return np.float64(memo[0, _place(clock)]).view(np.int64) != np.float64(clock + _KEY).view(np.int64)


@inline
def keep(memo: np.ndarray, clock: float, value: float) -> None:
    memo[0, _place(clock)], memo[1, _place(clock)] = clock + _KEY, value


@inline
def keep_ahead(memo: np.ndarray, clocks: Any, values: Any) -> None:
    """Rows of rising whole clocks, and their values. The table has room for a row after its last place."""
    rows.store(memo[0], _place(rows.item(clocks, 0)), rows.combine(clocks, "+", _KEY))
    rows.store(memo[1], _place(rows.item(clocks, 0)), values)


@inline
def recall(memo: np.ndarray, clock: float) -> float:
    return memo[1, _place(clock)]
