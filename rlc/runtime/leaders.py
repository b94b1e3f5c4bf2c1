"""The best value in each row of a table, kept up to date so that a choice and a target need not search the row.

A state's record has that value; a bound on the row's lower entries; the best action, or -1 unless there is just
one; a bit for each legal action that has the best value; and, if not all are legal, a bit for each that is.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from . import numbers
from .chance import lowest_bit
from .jit import count_bits, inline
from .rows import Row, address, bits_where, chosen, greatest, larger, repeat

_BEST, _BOUND, _LEADER, _TIES, _LEGAL = range(5)
_STRETCH = 8
_WORD = ir.IntType(64)


@inline
def _number(bits: int) -> float:
    return float(np.int64(bits).view(np.float64))


@inline
def _bits(number: float) -> np.int64:
    return np.float64(number).view(np.int64)


@inline
def best(leaders: np.ndarray, s: int) -> float:
    return _number(leaders[s, _BEST])


@inline
def leader(leaders: np.ndarray, s: int) -> int:
    return leaders[s, _LEADER]


@inline
def ties(leaders: np.ndarray, s: int) -> int:
    return leaders[s, _TIES]


@inline
def allowed(leaders: np.ndarray, s: int) -> int:
    return leaders[s, _LEGAL]


@inline
def first(leaders: np.ndarray, s: int) -> int:
    """The lowest-numbered best action, or 0 if there is none."""
    return lowest_bit(ties(leaders, s)) & 63


@inline
def allow(leaders: np.ndarray, legal: np.ndarray) -> None:
    for s in range(legal.shape[0]):
        leaders[s, _LEGAL] = 0
        for b in range(legal.shape[1]):
            leaders[s, _LEGAL] |= np.int64(legal[s, b]) << b


@inline
def is_upset(leaders: np.ndarray, s: int, a: int, value: float) -> bool:
    """Take in an entry's new value. Returns whether the row must be searched, as its best action may be another."""
    bound = _number(leaders[s, _BOUND])
    if leader(leaders, s) == a:
        leaders[s, _BEST] = _bits(value)
        return not value > bound
    if ties(leaders, s) >> a & 1:
        return value != best(leaders, s)
    bound = numbers.larger(bound, value)
    leaders[s, _BOUND] = _bits(bound)
    return not best(leaders, s) > bound


@inline
def keep(leaders: np.ndarray, s: int, found: tuple[float, float, int]) -> None:
    top, lower, bits = found
    leaders[s, _BEST], leaders[s, _BOUND] = _bits(top), _bits(lower)
    leaders[s, _LEADER], leaders[s, _TIES] = lowest_bit(bits) if count_bits(bits) == 1 else -1, bits


@intrinsic(prefer_literal=True)
def search(_context: Any, values: Any, length: Any, legal: Any, place: Any, value: Any) -> Any:
    """Of a row's legal entries, with one replaced: the best, the best of those below it, and a bit for each best one.

    It passes over NaN. The row is read before that entry is written, as a load would wait for the write. Its last
    stretch overlaps the one before, so that every load is of a size that the processor has.
    """
    if not isinstance(length, types.IntegerLiteral):
        return None
    row = Row(min(_STRETCH, length.literal_value))
    starts = [*range(0, length.literal_value - row.length, row.length), length.literal_value - row.length]
    found = types.Tuple([types.float64, types.float64, types.int64])

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        array, _, is_legal, place, value = args
        replaced, new, stretches = builder.shl(_WORD(1), place), repeat(builder, row, value), {}
        for start in starts:
            old = builder.load(address(context, builder, values, array, _WORD(start), row), align=8)
            stretches[start] = chosen(builder, builder.lshr(replaced, _WORD(start)), new, old)

        def largest_among(bits: Any) -> Any:
            top = lowest = row.vector([-math.inf] * row.length)
            for start, stretch in stretches.items():
                top = larger(builder, top, chosen(builder, builder.lshr(bits, _WORD(start)), stretch, lowest))
            return greatest(builder, top)

        top, bits = largest_among(is_legal), _WORD(0)
        for start, stretch in stretches.items():
            equal = bits_where(builder, stretch, "==", repeat(builder, row, top))
            bits = builder.or_(bits, builder.shl(equal, _WORD(start)))
        lower = largest_among(builder.and_(is_legal, builder.not_(bits)))
        return context.make_tuple(builder, found, [top, lower, builder.and_(bits, is_legal)])

    return found(values, length, types.int64, types.int64, types.float64), emit
