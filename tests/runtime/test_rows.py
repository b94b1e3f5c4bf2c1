"""A row's comparisons have a bit for each of its places and no more, whatever its length."""

import numba
import numpy as np
import pytest

from rlc.runtime import rows


@pytest.mark.parametrize("length", [1, 3, 6, 8, 33])
def test_the_bits_of_a_comparison_are_those_of_numpy(length):
    @numba.njit
    def compared(x, y):
        left, right = rows.load(x, 0, length), rows.load(y, 0, length)
        return rows.combine(left, "==", right), rows.combine(left, "<=", right), rows.has_nan(left)

    def bits(flags):
        return sum(1 << int(place) for place in np.flatnonzero(flags))

    numbers, chances = [0, 1, -np.inf, np.nan], [0.5, 0.3, 0.15, 0.05]
    for x, y in np.random.default_rng(0).choice(numbers, (200, 2, length), p=chances):
        assert compared(x, y) == (bits(x == y), bits(x <= y), np.isnan(x).any())
