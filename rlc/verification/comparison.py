"""When two values count as the same, and what is said when they do not."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rlc.ir import Cell, FaultError
from rlc.passes.traces import TRACE
from rlc.reference import Learner
from rlc.training.divergence import diverged
from rlc.verification.cases import spell, spell_entry

TOLERANCE = 1e-9  # of the largest size in the table, or of 1
Entries = Mapping[Any, float]  # by tuples of indices


class Violation(Exception):
    """A property does not hold. `step` counts the steps up to and including the one that shows it."""

    def __init__(self, message: str, entry: str | None = None, found: Any = None, expected: Any = None) -> None:
        super().__init__(message)
        self.entry, self.found, self.expected = entry, found, expected
        self.step: int | None = None


class Comparison:
    """Holds what one side finds against what the other expects. A side reads like "in the kernel"."""

    def __init__(self, found_side: str, expected_side: str = "in the reference") -> None:
        self.sides = found_side, expected_side

    def violation(self, entry: str, found: Any, expected: Any) -> Violation:
        message = f"{entry} is {spell(found)} {self.sides[0]}, but {spell(expected)} {self.sides[1]}"
        return Violation(message, entry, found, expected)

    def same(self, entry: str, found: Any, expected: Any) -> None:
        if found != expected:
            raise self.violation(entry, found, expected)

    def both(self, found: Callable[[], Any], expected: Callable[[], Any]) -> tuple[Any, Any]:
        """What each side returns. If one meets a fault of the spec, the other must too."""
        results, faults = [], list[FaultError | None]()
        for side in (found, expected):
            try:
                results.append(side())
                faults.append(None)
            except FaultError as error:
                faults.append(error)
        if faults[0] and faults[1]:
            raise faults[0]
        if any(faults):
            raise self.violation("the error", *(f"'{fault}'" if fault else "none" for fault in faults))
        return results[0], results[1]

    def close(self, name: str, found: Any, expected: Entries, scale: float = 1.0) -> None:
        """`found` has the entries of `expected` in order, as an array or a list."""
        numbers = np.ravel(found).tolist()
        if numbers != list(expected.values()):
            scale = max(scale, magnitude(expected))
            for number, (index, wanted) in zip(numbers, expected.items(), strict=True):
                if not is_close(number, wanted, scale):
                    raise self.violation(spell_entry(name, index), number, wanted)

    def state(self, arrays: Mapping[str, np.ndarray], learner: Learner, scale: float = 1.0) -> None:
        """Compare these of the learner's tables, and its trace if that is among them."""
        for name, expected in state_of(learner).items():
            if name in arrays:
                self.close(name, arrays[name], expected, scale)


def magnitude(entries: Entries) -> float:
    return max([1.0, *filter(math.isfinite, map(abs, entries.values()))])


def is_close(found: float, expected: float, scale: float = 1.0) -> bool:
    """Compiled code may make NaN of an infinite exponential, or the reverse. Either is a diverged run."""
    if math.isnan(found) or math.isnan(expected):
        return not (math.isfinite(found) or math.isfinite(expected))
    return found == expected or abs(found - expected) <= TOLERANCE * scale


def state_of(learner: Learner) -> dict[str, dict[tuple[int, ...], float]]:
    return learner.tables | ({TRACE: learner.trace} if learner.trace else {})


def error_of(learner: Learner) -> float | FaultError:
    """That of its latest update, as compiled code returns it."""
    if learner.algorithm.returns or not (error := learner.algorithm.error):
        return math.nan
    return learner.variables[error.table if isinstance(error, Cell) else error.number]


def adopt(learner: Learner, arrays: Mapping[str, np.ndarray]) -> None:
    """Go on from exactly these values, so that rounding never builds up until it breaks a tie."""
    for name, entries in state_of(learner).items():
        if name in arrays:
            entries.update(zip(entries, arrays[name].ravel().tolist(), strict=True))


def has_diverged(learner: Learner) -> bool:
    """Here every table counts as values, as any may be compared."""
    values = [value for entries in state_of(learner).values() for value in entries.values()]
    return bool(diverged(np.array([values]), (), 1.0)[0])


def is_left_open(learner: Learner, history: Sequence[Mapping[str, np.ndarray]]) -> bool:
    """Whether the latest step may have ranked infinite values, or multiplied one by an unused trace or a share of 0."""
    was_finite = all(np.isfinite(array).all() for state in history[-1:] for array in state.values())
    with suppress(FaultError):
        was_finite = was_finite and not any(map(math.isinf, learner.values().values()))
    return not was_finite or bool(learner.trace and has_diverged(learner))
