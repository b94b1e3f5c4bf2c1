"""Tile coding. A state is the number of a cell, and a cell has one row of weights in each tiling."""

import math

import numpy as np

from .jit import inline, rarely


def tile_parts(counts: tuple[int, ...], tilings: int, dimensions: range) -> np.ndarray:
    """For each cell along some dimensions, and each tiling: what it adds to the number of the row."""
    sides, tiling = [count + (tilings > 1) for count in counts], np.arange(tilings)
    parts = tiling * math.prod(sides) * (dimensions[0] == 0)
    for i in dimensions:
        shifted = np.arange(counts[i] * tilings)[:, None] + tiling * (2 * i + 1) % tilings
        parts = parts[..., None, :] + shifted // tilings * math.prod(sides[i + 1 :])
    return parts.reshape(-1, tilings).astype(np.min_scalar_type(parts.max()))


@inline
def digit(number: int, unit: int, base: int) -> np.uint64:
    return np.uint64(number) // np.uint64(unit) % np.uint64(base)


@inline
def cell_along(value: float, low: float, scale: float, count: int) -> np.int64:
    """Which of some equal cells holds a value. Beyond them is the edge."""
    place = (np.float64(value) - low) * scale
    if rarely(not 0.0 <= place < count):
        if math.isnan(place):
            raise ValueError("the observation holds NaN")
        return np.int64(0 if place < 0.0 else count - 1)
    return np.int64(place)
