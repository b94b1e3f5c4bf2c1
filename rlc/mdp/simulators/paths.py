"""Every way that a call's draws can fall, found by calling it again and again with a scripted `rng`."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partialmethod
from numbers import Integral, Real
from typing import Any, NoReturn, TypeVar

import numpy as np

from rlc.support.diagnostics import InputError

T = TypeVar("T")
TAIL = 1e-15
MAX_PATHS = 100_000  # of one call
_MOST_DRAWS = 10_000  # in one path
_SUM_TOLERANCE = 1.5e-8  # of the weights of a choice, as in NumPy

_OPERATIONS: dict[Any, Any] = {np.floor: math.floor, np.ceil: math.ceil, np.rint: round, np.trunc: int}
_OPERATIONS |= {
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
}
_OPERATIONS |= {np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul, np.divide: operator.truediv}


class _Negligible(BaseException):
    """Stops a path that draws again although less than `TAIL` of the probability is left in it."""


class _Replaying:
    """NumPy's draws. Each takes the option that the script has for it, or else the first."""

    def __init__(self) -> None:
        self.script: list[int] = []
        self.begin()

    def begin(self) -> None:
        self.probability, self.widths = 1.0, list[int]()

    def advance(self) -> bool:
        """Make the script that of the next path, if there is one."""
        while self.script and self.script[-1] + 1 >= self.widths[len(self.script) - 1]:
            self.script.pop()
        if self.script:
            self.script[-1] += 1
        return bool(self.script)

    def among(self, values: Sequence[T], probabilities: Sequence[float] | None = None) -> T:
        """Without probabilities, they are equally likely."""
        depth = len(self.widths)
        if depth == len(self.script):
            if self.probability < TAIL:
                raise _Negligible
            if len(values) > MAX_PATHS or depth == _MOST_DRAWS:
                raise _too_many()
            self.script.append(0)
        self.widths.append(len(values))
        taken = self.script[depth]
        self.probability *= probabilities[taken] if probabilities else 1 / len(values)
        return values[taken]

    def random(self) -> "_Uniform":
        return _Uniform(self, [0.0, 1.0])

    def uniform(self, low: float = 0.0, high: float = 1.0) -> Any:
        return low + (high - low) * self.random()

    def integers(self, low: Any, high: Any = None, *, endpoint: bool = False) -> int:
        low, high = (0, low) if high is None else (low, high)
        if int(low) >= int(high) + endpoint:
            raise ValueError("rng.integers needs low < high")
        return self.among(range(int(low), int(high) + endpoint))

    def choice(self, a: Any, p: Any = None) -> Any:
        values = range(int(a)) if isinstance(a, Integral) else a
        if not len(values):
            raise ValueError("rng.choice has nothing to choose from")
        if p is None:
            return self.among(values)
        if len(p) != len(values) or min(p) < 0 or not abs(sum(p) - 1) <= _SUM_TOLERANCE:
            raise ValueError("rng.choice needs a probability for each choice, and they must sum to 1")
        possible = [k for k, weight in enumerate(p) if weight > 0]
        return values[self.among(possible, [float(p[k]) for k in possible])]

    def poisson(self, lam: float = 1.0) -> int:
        if not 0 <= lam < math.inf:
            raise ValueError(f"the mean of rng.poisson is {lam}, but must not be negative")
        return self.among(*_counts(float(lam)))

    def binomial(self, n: int, p: float) -> int:
        if not (n >= 0 and 0 <= p <= 1):
            raise ValueError(f"rng.binomial needs n >= 0 and 0 <= p <= 1, not {n} and {p}")
        return int(n) - self.binomial(n, 1 - p) if p > 0.5 else self.among(*_counts(float(p), int(n)))

    def _continuous(self, name: str, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            f"rng.{name} is a continuous draw, and a table has finitely many outcomes. "
            "For a reward, use its mean; for an event, compare rng.random() with its probability"
        )

    normal = partialmethod(_continuous, "normal")
    standard_normal = partialmethod(_continuous, "standard_normal")
    exponential = partialmethod(_continuous, "exponential")


@lru_cache(maxsize=4096)
def _counts(rate: float, trials: int | None = None) -> tuple[list[int], list[float]]:
    """The values of a binomial or, without trials, a Poisson. Each tail below `TAIL` joins the value next to it."""
    mean = rate if trials is None else rate * trials
    if not mean:
        return [0], [1.0]
    if (reach := 9 * math.sqrt(mean) + 20) > MAX_PATHS:
        raise _too_many()
    values = np.arange(max(0, int(mean - reach)), min(int(mean + reach), trials or 2**62) + 1)
    ratios = rate / values[1:] * (1 if trials is None else (trials - values[:-1]) / (1 - rate))
    weights = np.cumprod(np.append(1.0, ratios))
    weights /= weights.sum()
    kept = np.flatnonzero((weights.cumsum() >= TAIL) & (weights[::-1].cumsum()[::-1] >= TAIL))
    return values[kept].tolist(), np.add.reduceat(weights, np.append(0, kept[1:])).tolist()


class _Uniform:
    """`scale * u + shift`, where u is a uniform draw of which only an interval is known. Each test narrows that."""

    def __init__(self, rng: _Replaying, interval: list[float], scale: float = 1.0, shift: float = 0.0) -> None:
        self._rng, self._interval, self._scale, self._shift = rng, interval, scale, shift

    def __array_ufunc__(self, function: np.ufunc, _method: str, *given: Any, **_: Any) -> Any:
        """NumPy's rounding, and operations whose other side is NumPy's."""
        if function not in _OPERATIONS:
            self._refuse()
        array = next((each for each in given if isinstance(each, np.ndarray) and each.ndim), None)
        if array is not None:
            return np.array([function(*(item if each is array else each for each in given)) for item in array])
        return _OPERATIONS[function](*(each if isinstance(each, _Uniform) else float(each) for each in given))

    def _part(self, cuts: Sequence[float]) -> int:
        """How many of the rising `cuts` the value exceeds."""
        low, high = self._interval
        edges = [low, *sorted(min(max((cut - self._shift) / self._scale, low), high) for cut in cuts), high]
        parts = [k for k in range(len(cuts) + 1) if edges[k] < edges[k + 1]]
        part = self._rng.among(parts, [(edges[k + 1] - edges[k]) / (high - low) for k in parts])
        self._interval[:] = edges[part : part + 2]
        return part if self._scale > 0 else len(cuts) - part

    def _is_above(self, answer: bool, other: Any) -> Any:
        if other is self:  # as in np.searchsorted
            return False
        if isinstance(other, np.ndarray):
            return NotImplemented  # and so to `__array_ufunc__`
        return bool(self._part([self._number(other)])) == answer

    __gt__ = __ge__ = partialmethod(_is_above, True)
    __lt__ = __le__ = partialmethod(_is_above, False)

    def __floor__(self) -> int:
        low, high = sorted(self._scale * end + self._shift for end in self._interval)
        if high - low > MAX_PATHS:
            raise _too_many()
        return math.floor(low) + self._part(range(math.floor(low) + 1, math.ceil(high)))

    def __ceil__(self) -> int:
        return math.floor(self) + 1

    def __int__(self) -> int:
        below = math.floor(self)
        return below + (below < 0)

    def __round__(self) -> int:
        return math.floor(self + 0.5)

    def __add__(self, other: Any) -> "_Uniform":
        return _Uniform(self._rng, self._interval, self._scale, self._shift + self._number(other))

    def __mul__(self, other: Any) -> Any:
        factor = self._number(other)
        return _Uniform(self._rng, self._interval, self._scale * factor, self._shift * factor) if factor else 0.0

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -self._number(other)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        return self * operator.truediv(1, self._number(other))

    def _number(self, other: Any) -> float:
        return float(other) if isinstance(other, Real | np.bool_) else self._refuse()

    def _refuse(self, *_: Any) -> NoReturn:
        raise InputError(f"{self!r} is used as a number, and a table has finitely many outcomes: only compare it")

    __float__ = __abs__ = __pow__ = __rpow__ = __rtruediv__ = __mod__ = __floordiv__ = __bool__ = _refuse

    def __repr__(self) -> str:
        return "a continuous draw"


def _too_many() -> InputError:
    return InputError(f"its draws can fall in too many ways, over {MAX_PATHS:,}: build the table with MDP.from_arrays")


def paths(call: Callable[[Any], T]) -> Iterator[tuple[T, float]]:
    """What `call(rng)` gives on each path, with the path's probability. One that is cut short repeats the last."""
    rng, last, stray = _Replaying(), [], 0.0
    for _ in range(MAX_PATHS):
        rng.begin()
        with suppress(_Negligible):
            last = [call(rng)]
        stray += rng.probability
        if last:
            yield last[0], stray
            stray = 0.0
        if not rng.advance():
            return
    raise _too_many()
