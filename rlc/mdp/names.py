"""Numbers and labels for states and actions that have names, and the guard against a slip in one."""

import difflib
import re
from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from rlc.support.diagnostics import InputError

_NUMBER = re.compile(r"\d+")
_MOST_COMPARISONS = 100_000


class Names:
    """Numbers, strings and tuples go in sorted order, and then any other names in the order given."""

    def __init__(self, kind: str, names: Iterable[Hashable]) -> None:
        self.names = sorted(dict.fromkeys(names), key=_order)
        self.numbers = {name: number for number, name in enumerate(self.names)}
        labelled: dict[str, Hashable] = {}
        for name in self.names:
            if (twin := labelled.setdefault(label := str(plain(name)), name)) is not name:
                raise InputError(f"the {kind}s {twin!r} and {name!r} differ, but both have the label {label!r}")
        self.labels = tuple(labelled)


def is_index(name: Any) -> bool:
    return isinstance(name, int | Real) and not isinstance(name, bool) and name % 1 == 0 and not name < 0


def find_slip(ends: Mapping[int, str], acting: Mapping[int, str]) -> tuple[int, int] | None:
    """One of `ends`, and the acting state whose label it nearly has. Labels that differ in a number are distinct."""
    if len(ends) * len(acting) > _MOST_COMPARISONS:  # nobody has typed so large a table
        return None
    for end, label in ends.items():
        kin = {other: state for state, other in acting.items() if _NUMBER.findall(other) == _NUMBER.findall(label)}
        if meant := difflib.get_close_matches(label, kin, n=1, cutoff=0.75):
            return end, kin[meant[0]]
    return None


def _order(name: Any) -> tuple[Any, ...]:
    if isinstance(name, tuple):
        return 2, tuple(map(_order, name))
    if isinstance(name, str):
        return 1, name
    return (0, name) if isinstance(name, int | Real | np.bool_) else (3,)


def plain(name: Any) -> Any:
    """Without NumPy's types, which a tuple would print."""
    if type(name) is tuple:
        return tuple(map(plain, name))
    return name.item() if isinstance(name, np.generic) else name
