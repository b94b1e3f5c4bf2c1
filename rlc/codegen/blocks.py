"""A lane's block of memory: its cursor, and after that each of its arrays whose size is known.

All of them then lie at fixed distances from one pointer, which spares a step most of its arithmetic on addresses.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from rlc import ir
from rlc.codegen.variables import Buffer, total_bytes

_CACHE_LINE, _WORD = 64, 8


@dataclass(frozen=True)
class Block:
    cursors: int = 1  # its size, as so many of them
    offsets: dict[str, int] = field(default_factory=dict)  # in bytes, by key

    @classmethod
    def of(cls, buffers: Iterable[Buffer], known: ir.Dimensions, cursor: np.dtype) -> "Block":
        """An array of a cache line or more starts on one."""
        sized = [each for each in buffers if all(size.symbols <= known.keys() for size in each.shape)]
        sizes = {each.key: total_bytes([each], known) for each in sized}
        offsets, end, boundary = {}, cursor.itemsize, _WORD
        for key in sorted(sizes, key=sizes.__getitem__):
            boundary = _CACHE_LINE if sizes[key] >= _CACHE_LINE else _WORD
            offsets[key] = _rounded_up(end, boundary)
            end = offsets[key] + sizes[key]
        return cls(_rounded_up(end, math.lcm(cursor.itemsize, boundary)) // cursor.itemsize, offsets)


def _rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
