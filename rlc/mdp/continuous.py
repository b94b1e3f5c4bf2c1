"""`rlc.Bins` and `rlc.Tiles`: observations of real numbers as states."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from rlc import ir
from rlc.support.diagnostics import InputError
from rlc.support.validators import MAX_PAIRS, whole

Bound = float | Sequence[float | None] | np.ndarray | Mapping[int, float] | None
Counts = int | Sequence[int] | np.ndarray
MAX_DIMENSIONS, MAX_TILINGS = 32, 256
MAX_CELLS = 2**53  # a stored step keeps its state as a float
_NO_BOUND = 1e30  # Gymnasium writes the largest float for a bound that there is not
HOW_TO_CODE = "add --tiles 8 or --state-bins 10, or in Python resolve(env, states=rlc.Tiles(counts=8))"
NO_MASKS = "tiles take no masks, as many states share each tile: use Bins, or let an illegal action do nothing"


class Coding:
    """What `Bins` and `Tiles` share. It is complete once it has a finite range for each dimension."""

    is_tiled: ClassVar[bool]

    def __init__(self, low: Bound, high: Bound, counts: Counts | None, tilings: int) -> None:
        if counts is None:
            raise InputError(f"{type(self).__name__} needs counts, the number of them along each dimension")
        self._given = _plain("low", low), _plain("high", high), _plain("counts", counts)
        self.tilings = whole("tilings", tilings, 1, MAX_TILINGS)
        lengths = {len(each) for each in self._given if isinstance(each, tuple)}
        if len(lengths) > 1:
            raise InputError(f"low, high and counts must each be one number, or one for each dimension: {self!r}")
        self._length = max(lengths, default=None)
        if not any(each is None or isinstance(each, dict) or None in np.ravel(each) for each in self._given):
            _ = self.tiling  # so that a mistake is reported where it is made

    @cached_property
    def tiling(self) -> ir.Tiling:
        unknown = [math.inf] * (1 if self._length is None else self._length)
        return self._tiling([-x for x in unknown], unknown, type(self).__name__)

    @property
    def low(self) -> tuple[float, ...]:
        return self.tiling.low

    @property
    def high(self) -> tuple[float, ...]:
        return self.tiling.high

    @property
    def counts(self) -> tuple[int, ...]:
        return self.tiling.counts

    @property
    def n_states(self) -> int:
        """The rows of q: one for each bin."""
        return self.tiling.n_bins

    def within(self, low: Sequence[float], high: Sequence[float], owner: str) -> Self:
        """For a problem whose observations have this range, which fills in any bound that was left out."""
        if self._length not in (None, len(low)):
            raise InputError(f"an observation of {owner} has {len(low)} numbers, but {self!r} is for {self._length}")
        tiling = self._tiling(low, high, owner)
        tilings = {"tilings": self.tilings} if self.is_tiled else {}
        return type(self)(tiling.low, tiling.high, tiling.counts, **tilings)

    def _tiling(self, own_low: Sequence[float], own_high: Sequence[float], owner: str) -> ir.Tiling:
        if not 1 <= (n := len(own_low)) <= MAX_DIMENSIONS:
            raise InputError(f"an observation of {owner} has {n:,} numbers, but 1 to {MAX_DIMENSIONS} can be coded")
        low, high = _filled(self._given[0], own_low, owner), _filled(self._given[1], own_high, owner)
        if open_ended := [i for i in range(n) if max(abs(low[i]), abs(high[i])) > _NO_BOUND]:
            flags = " ".join(f"--range {i}=LOW:HIGH" for i in open_ended)
            raise InputError(
                f"{owner} has no finite range for dimension {', '.join(map(str, open_ended))}: give the range that "
                f"matters, with low= and high= or with {flags}. What lies beyond it counts as its edge"
            )
        for i, (bottom, top) in enumerate(zip(low, high, strict=True)):
            if not (bottom < top and 1 / (top - bottom) < 1e290):
                raise InputError(f"low must be below high, but dimension {i} of {owner} goes from {bottom} to {top}")
        counts = tuple(whole("a number in counts", x, 1, MAX_PAIRS) for x in _filled(self._given[2], [0] * n, owner))
        tiling = ir.Tiling(tuple(map(float, low)), tuple(map(float, high)), counts, self.tilings)
        if tiling.n_tiles > MAX_PAIRS or tiling.n_cells > MAX_CELLS:
            found = f"{tiling.n_tiles:,} rows" if tiling.n_tiles > MAX_PAIRS else "more than 2^53 distinct states"
            raise InputError(
                f"over {n} dimensions, {self!r} makes {found}, which is past the limit: use smaller counts, or 1 for "
                "a dimension that matters little" + (", or fewer tilings" if self.is_tiled else "")
            )
        return tiling

    @cached_property
    def _dimensions(self) -> tuple[tuple[float, float, int], ...]:
        return tuple(zip(self.low, self.tiling.scales, self.tiling.cell_counts, strict=True))

    def cell(self, observation: Any) -> int:
        """The state that a learner is given."""
        try:
            values = observation.tolist() if hasattr(observation, "tolist") else observation
            cell, values = 0, values if isinstance(values, list | tuple) else (values,)
            for value, (low, scale, count) in zip(values, self._dimensions, strict=True):
                place = (value - low) * scale
                cell = cell * count + (0 if place <= 0 else count - 1 if place >= count else int(place))
        except (TypeError, ValueError, OverflowError):
            raise self._refusal(observation) from None
        return cell

    def _refusal(self, observation: Any) -> InputError:
        n, items = len(self.counts), np.array(observation, object, ndmin=1)
        if items.shape == (n,) and any(isinstance(item, Real) and item != item for item in items):
            return InputError(f"the observation {observation!r} holds NaN")
        wanted = f"{n} numbers" if n > 1 else "one number"
        hint = ". A live problem's numbers(observation) lists them" if isinstance(observation, Mapping) else ""
        return InputError(f"an observation must be {wanted}, not {observation!r}{hint}")

    def cells(self, observations: Any) -> np.ndarray:
        """Those of an array of observations, whose last axis is the dimensions. An axis of just one may be left out."""
        n, items = len(self.counts), np.asarray(observations, None if hasattr(observations, "dtype") else object)
        shape = items.shape if n == 1 and items.shape[-1:] != (1,) else items.shape[:-1]
        if items.size != n * math.prod(shape):
            raise self._refusal(observations)
        return np.array([self.cell(row) for row in items.reshape(-1, n).tolist()], np.int64).reshape(shape)

    def encode(self, observation: Any) -> int:
        """The row of q whose bin holds an observation."""
        cell = self.cell(observation)
        return self.tiling.bin_of(cell) if self.is_tiled else cell

    def decode(self, state: int) -> tuple[float, ...]:
        """The observation whose values a row has: the centre of its bin or, over tiles, of the cell there."""
        return self.tiling.centre(self.tiling.middle(whole("state", state, 0, self.n_states - 1)))

    @property
    def record(self) -> dict[str, Any]:
        """As JSON, which `coding_from` reads."""
        record: dict[str, Any] = {"low": list(self.low), "high": list(self.high), "counts": list(self.counts)}
        return record | {"tilings": self.tilings} if self.is_tiled else record

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Coding) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        tiling = vars(self).get("tiling")
        values = (tiling.low, tiling.high, tiling.counts) if tiling else self._given
        given = [f"{name}={x}" for name, x in zip(("low", "high", "counts"), values, strict=True) if x is not None]
        if self.is_tiled:
            given.append(f"tilings={self.tilings}")
        return f"{type(self).__name__}({', '.join(given)})"


class Bins(Coding):
    """Each dimension of an observation is cut into `counts` equal bins, and beyond its range is the edge bin.

    Each argument is one number, or one for each dimension. `resolve` takes a bound that is None from the problem, and
    likewise those that a dict by dimension leaves out.
    """

    is_tiled = False

    def __init__(self, low: Bound = None, high: Bound = None, counts: Counts | None = None) -> None:
        super().__init__(low, high, counts, 1)


class Tiles(Coding):
    """Several tilings, each like `Bins` but shifted. A value is the sum of one weight from each."""

    is_tiled = True

    def __init__(self, low: Bound = None, high: Bound = None, counts: Counts | None = None, tilings: int = 8) -> None:
        super().__init__(low, high, counts, tilings)


def coding_from(record: Mapping[str, Any]) -> Coding:
    return (Tiles if "tilings" in record else Bins)(**record)


def tiling_of(states: object) -> ir.Tiling | None:
    """That which a learner's tables must have for such states."""
    return states.tiling if isinstance(states, Tiles) else None


def refuse_table(name: str, coding: Coding | None) -> None:
    if coding:
        kind = type(coding).__name__
        raise InputError(f"{name} has no table of outcomes, as what follows a state depends on more than its {kind}")


def as_written(bounds: np.ndarray) -> np.ndarray:
    """A float32 bound stands for the number that was written, such as 0.07."""
    return bounds.astype(str).astype(float) if bounds.dtype in (np.float16, np.float32) else bounds


def _plain(name: str, given: Any) -> Any:
    """None, a number, a tuple of those, or a dict by dimension."""
    if isinstance(given, Mapping):
        return {whole(f"a dimension in {name}", i): _number(name, x) for i, x in given.items()}
    if isinstance(given, np.ndarray):
        given = as_written(given).ravel().tolist() if given.ndim else given.item()
    return tuple(_number(name, x) for x in given) if isinstance(given, list | tuple) else _number(name, given)


def _number(name: str, value: Any) -> Any:
    if value is not None and (not isinstance(value, Real) or isinstance(value, bool) or value != value):
        raise InputError(f"{name} must be a number, or one for each dimension, not {value!r}")
    return value.item() if isinstance(value, np.generic) else value


def _filled(given: Any, own: Sequence[float], owner: str) -> list[float]:
    by_dimension = given if isinstance(given, dict) else dict(enumerate(np.broadcast_to(given, len(own)).tolist()))
    if absent := by_dimension.keys() - range(len(own)):
        raise InputError(f"{owner} has no dimension {min(absent)}: those of its observations are 0 to {len(own) - 1}")
    return [own[i] if by_dimension.get(i) is None else by_dimension[i] for i in range(len(own))]
