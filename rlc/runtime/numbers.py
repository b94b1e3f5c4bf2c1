"""Arithmetic that is defined for every input, NaN included."""

import math

import numpy as np

from .jit import inline, rarely

_NO_SIGN = 2**63 - 1  # shows the compiler that an index does not count from the end


@inline
def larger(x: float, y: float) -> float:
    return y if y > x else x


@inline
def smaller(x: float, y: float) -> float:
    return y if y < x else x


@inline
def weighed(factor: float, power: float) -> float:
    """A product in which an infinite power stands for a finite one that has overflowed."""
    return 0.0 if factor == 0.0 and abs(power) == math.inf else factor * power


@inline
def is_outside(x: float, size: int) -> bool:
    return not (x >= 0.0 and x < size)


@inline
def position(x: float) -> int:
    """A number that is known to be an index."""
    return int(x) & _NO_SIGN


@inline
def member(x: float, size: int) -> int:
    """A number as an index, which is safe even if the number is outside."""
    return 0 if rarely(is_outside(x, size)) else position(x)


@inline
def in_ring(count: int, size: int) -> int:
    """count % size, where neither is negative."""
    return np.int64(np.uint64(count) % np.uint64(size)) & _NO_SIGN  # type: ignore[return-value]


@inline
def whole(x: float, most: float) -> int:
    return int(math.floor(x)) if abs(x) <= most else 0  # noqa: RUF046


@inline
def remainder(x: float, y: float) -> float:
    """x % y, which takes long, and is mostly not needed."""
    if 0.0 < x < y:
        return x
    return x % y if y != 0.0 else math.nan


@inline
def count_legal(legal: np.ndarray | None, s: int, n_actions: int) -> float:
    if legal is None:
        return float(n_actions)
    count = 0.0
    for b in range(n_actions):
        count += 1.0 if legal[s, b] else 0.0
    return count
