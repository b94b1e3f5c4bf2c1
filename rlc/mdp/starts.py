"""Where episodes start, from any of the forms in which a user may say it."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np

from rlc.mdp.options import read_option
from rlc.support.diagnostics import InputError, suggest
from rlc.support.validators import real, whole

Start = int | Sequence[int] | Sequence[float] | Mapping[int, float] | np.ndarray  # among numbered states


def start_distribution(
    start: Any,
    n_states: int,
    labels: Sequence[str] | None = None,
    names: Sequence[Hashable] = (),
    lowest_acting: int = 0,
) -> np.ndarray:
    """The distribution meant by a state, a list of equally likely states, or a list or dict of probabilities.

    States that have `labels` are given by those, or by the `names` that they were made from. Without `start`,
    episodes start in `lowest_acting`, the first state that has an action, or in the one that is labelled start.
    """
    if isinstance(start, str) and start not in (labels or ()):
        start = read_option("start", start)
    if start is None:
        start = _default(lowest_acting, labels)
    listed = _numbered(start, labels, names) if labels else _listed(start)
    weights: Iterable[tuple[Any, float]]
    if isinstance(listed, Mapping):
        weights = listed.items()
    elif not _are_probabilities(listed):
        weights = ((state, 1 / len(listed)) for state in listed)
    elif len(listed) == n_states:
        weights = enumerate(listed)
    else:
        raise InputError(
            f"start has floats, which are probabilities, so it needs one for each of the {n_states} states, not "
            f"{len(listed)}: give states as integers, or probabilities as {{state: probability}}"
        )
    distribution = np.zeros(n_states)
    for state, weight in weights:
        distribution[whole("a start state", state, 0, n_states - 1)] += real("a start probability", weight)
    return distribution


def _default(lowest_acting: int, labels: Sequence[str] | None) -> int | str:
    """Among labels, only one that says so is the start: the order in which they are written must not decide it."""
    if not labels:
        return lowest_acting
    named = [label for label in labels if label.lower() == "start"]
    if len(named) != 1:
        raise InputError(
            f"the states are labels, so say where episodes start, as in start={labels[lowest_acting]!r} "
            "(--env-option start=LABEL)"
        )
    return named[0]


def _numbered(start: Any, labels: Sequence[str], names: Sequence[Hashable]) -> Mapping[Any, Any] | list[Any]:
    states = {name: state for spellings in (labels, names) for state, name in enumerate(spellings)}

    def look_up(name: Any) -> int | None:
        with suppress(KeyError, TypeError):
            return states[name]
        return states.get(str(name))

    def find(name: Any) -> int:
        if (state := look_up(name)) is None:
            raise InputError(f"the start state {name!r} is not in the table: {suggest(str(name), labels[:100])}")
        return state

    def is_one_name(parts: Any) -> bool:
        return look_up(parts) is not None or (type(parts) in map(type, names) and None in map(look_up, parts))

    if isinstance(start, tuple | frozenset) and is_one_name(start):  # such as (row, column)
        return [find(start)]
    start = _listed(start)
    if isinstance(start, Mapping):
        return {find(name): weight for name, weight in start.items()}
    if _are_probabilities(start) and None in map(look_up, start):
        return start
    return [find(name) for name in start]


def _listed(start: Any) -> Mapping[Any, Any] | list[Any]:
    """Any form of `start` as a dict or a list. A pandas Series of probabilities names its states in its index."""
    if isinstance(start, Mapping):
        return start
    if hasattr(start, "iloc") and _are_probabilities(start):
        return dict(start.items())
    start = start.tolist() if isinstance(start, np.ndarray) else start
    return list(start) if isinstance(start, Iterable) and not isinstance(start, str | bytes) else [start]


def _are_probabilities(start: Iterable[Any]) -> bool:
    return any(isinstance(entry, Real) and not isinstance(entry, Integral) for entry in start)
