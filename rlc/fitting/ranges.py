"""The ranges of some parameters, as the box from 0 to 1 in which a search moves.

Arrays have the parameters on their last axis but one.
"""

from collections.abc import Sequence

import numpy as np

from rlc import ir

_OPEN_END, _FAR_END = 1e-8, 1e-5  # how near a search comes to an open end, and to infinity
_ON_BOUND = 1e-6


class Ranges:
    """A finite range is stretched evenly. Toward infinity, the middle of the box stands for about the default."""

    def __init__(self, parameters: Sequence[ir.Parameter]) -> None:
        def column(values: Sequence[float]) -> np.ndarray:
            return np.array(values, float).reshape(-1, 1)

        self.low, self.high = column([p.low for p in parameters]), column([p.high for p in parameters])
        self.default = column([p.default for p in parameters])
        self.has_low, self.has_high = np.isfinite(self.low), np.isfinite(self.high)
        self.is_finite = self.has_low & self.has_high
        self._anchor = np.where(self.has_low, self.low, np.where(self.has_high, self.high, self.default))
        gap = np.where(self.has_low | self.has_high, np.abs(self.default - self._anchor), np.abs(self.default))
        self.scale = np.where(self.is_finite, self.high - self.low, np.where(gap > 0, gap, 1.0))
        self._first = np.where(self.has_low, _OPEN_END * column([p.low_open for p in parameters]), _FAR_END)
        self._span = 1 - np.where(self.has_high, _OPEN_END * column([p.high_open for p in parameters]), _FAR_END)
        self._span -= self._first

    def at(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values at some places in the box, and how fast they rise there."""
        u = self._first + self._span * places
        if self.is_finite.all():
            return np.minimum(self.low + self.scale * u, self.high), self.scale * self._span
        with np.errstate(divide="ignore", invalid="ignore"):
            up, down = u / (1 - u), (1 - u) / u
            steps = np.where(self.has_high, 0.0, up) - np.where(self.has_low, 0.0, down)
            rises = np.where(self.has_high, 0.0, (1 + up) ** 2) + np.where(self.has_low, 0.0, (1 + down) ** 2)
        values = self._anchor + self.scale * np.where(self.is_finite, u, steps)
        return np.minimum(values, self.high), self.scale * self._span * np.where(self.is_finite, 1.0, rises)

    @staticmethod
    def on_bound(places: np.ndarray) -> np.ndarray:
        return np.minimum(places, 1 - places) < _ON_BOUND

    def from_line(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values that some real numbers stand for, by the logistic or the exponential; and how fast they rise."""
        with np.errstate(over="ignore"):
            share, grown = 1 / (1 + np.exp(-numbers)), np.exp(np.where(self.has_low, numbers, -numbers))
        cases = [self.is_finite, self.has_low, self.has_high]
        steps = np.select(np.broadcast_arrays(*cases, numbers)[:3], [share, grown, -grown], numbers)
        rises = np.select(np.broadcast_arrays(*cases, numbers)[:3], [share * (1 - share), grown, grown], 1.0)
        return self._anchor + self.scale * steps, self.scale * rises

    def unscaled(self, mean: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A normal law of those numbers, as that of the plain logit, logarithm or value, whatever the default is."""
        is_unbounded = ~(self.has_low | self.has_high)
        shifted = mean + np.log(self.scale) * (1.0 * self.has_low - self.has_high)
        centre = np.where(is_unbounded, self._anchor + self.scale * mean, shifted)
        return centre, np.where(is_unbounded, self.scale * sd, sd)


def spread_starts(count: int, dimensions: int, seed: int) -> np.ndarray:
    """(count, dimensions): each dimension has one in each of `count` equal parts, away from the very ends."""
    rng = np.random.default_rng(seed)
    parts = rng.permuted(np.tile(np.arange(count), (dimensions, 1)), axis=1).T
    return 0.02 + 0.96 * (parts + rng.random(parts.shape)) / count
