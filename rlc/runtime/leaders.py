"""The best value in each row of a table, kept up to date so that a choice and a target need not search the row.

A state's record has the bits of that value, a bit for each legal action that has it, and one for each that is legal.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .chance import lowest_bit
from .jit import inline
from .rows import Row, address, chosen, greatest, larger, repeat

_BEST, _TIES, _LEGAL = range(3)
_STRETCH = 8
_WORD = ir.IntType(64)


@inline
def best(leaders: np.ndarray, s: int) -> float:
    return np.int64(leaders[s, _BEST]).view(np.float64)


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
def keep(leaders: np.ndarray, s: int, found: tuple[float, int]) -> None:
    leaders[s, _BEST], leaders[s, _TIES] = np.float64(found[0]).view(np.int64), found[1]


@intrinsic(prefer_literal=True)
def search(_context: Any, values: Any, length: Any, legal: Any, place: Any, value: Any) -> Any:
    """The best of a row's legal entries, passing over NaN, and a bit for each that has it, once one is replaced.

    The row is read before that entry is written, as a load would wait for the write. Its last stretch overlaps the one
    before, so that every load is of a size that the processor has.
    """
    if not isinstance(length, types.IntegerLiteral):
        return None
    row = Row(min(_STRETCH, length.literal_value))
    starts = sorted({*range(0, length.literal_value - row.length, row.length), length.literal_value - row.length})
    signature = types.Tuple([types.float64, types.int64])(values, length, types.int64, types.int64, types.float64)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        array, _, is_legal, place, value = args
        replaced, new, lowest = (
            builder.shl(_WORD(1), place),
            repeat(builder, row, value),
            row.vector([-math.inf] * row.length),
        )
        stretches, top = [], lowest
        for start in map(_WORD, starts):
            old = builder.load(address(context, builder, values, array, start, row), align=8)
            stretches.append(chosen(builder, builder.lshr(replaced, start), new, old))
            top = larger(builder, top, chosen(builder, builder.lshr(is_legal, start), stretches[-1], lowest))
        top, bits = greatest(builder, top), _WORD(0)
        for start, stretch in zip(map(_WORD, starts), stretches, strict=True):
            equal = builder.bitcast(
                builder.fcmp_ordered("==", stretch, repeat(builder, row, top)), ir.IntType(row.length)
            )
            bits = builder.or_(bits, builder.shl(builder.zext(equal, _WORD), start))
        return context.make_tuple(builder, signature.return_type, [top, builder.and_(bits, is_legal)])

    return signature, emit
