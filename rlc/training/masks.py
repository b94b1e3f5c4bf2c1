"""An agent's legal actions, which may be given once or with each call."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from rlc.support.diagnostics import InputError


def checked_mask(name: str, legal: Any, shape: tuple[int, ...]) -> np.ndarray:
    try:
        mask = np.asarray(legal)
    except ValueError:  # lists of unequal lengths
        mask = np.empty(0)
    flags = mask.astype(bool, order="C")
    if mask.shape != shape or (mask.dtype != bool and np.count_nonzero(mask != flags)):
        axes = "(states, actions)" if len(shape) == 2 else "(actions,)"
        raise InputError(f"{name} must be booleans of the shape {axes} = {shape}")
    return flags


class Masks:
    """The latest mask of each state.

    A step may lead back to its own state under another mask. So compiled code reads the row of s in `here` and that
    of s' in `onward`. The two differ only during such a step.
    """

    def __init__(self, legal: np.ndarray) -> None:
        self.here, self.onward = legal, legal.copy()
        self.awaits_next = False  # act was given a mask, so update needs that of the next state

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """By the keys that compiled code takes them under."""
        return {"legal": self.here, "legal_next": self.onward}

    def holds(self, s: int, legal: Any) -> bool:
        """A quick test that `legal` is the latest mask of s again, and so needs no checking."""
        is_row_of_bytes = isinstance(legal, np.ndarray) and legal.ndim == 1 and legal.dtype.char in "?bB"
        return is_row_of_bytes and 0 <= s < len(self.here) and legal.tobytes() == self.here[s].tobytes()

    def row(self, name: str, s: int, legal: Any) -> np.ndarray:
        """`legal`, checked as a mask for a state in which the agent will act."""
        row = checked_mask(name, legal, self.here.shape[1:])
        if not 0 <= s < len(self.here):
            raise IndexError(f"the state {s} is out of range: the agent has {len(self.here)} states")
        if not np.count_nonzero(row):  # far quicker than any()
            raise InputError(f"{name} leaves state {s} with no legal action")
        return row

    def set(self, s: int, row: np.ndarray) -> None:
        self.here[s] = self.onward[s] = row

    def stepping(self, s: int, s_next: int, row: np.ndarray) -> AbstractContextManager[None]:
        """Give s' this row for a step from s, and keep it unless the step is refused."""
        return nullcontext() if self.holds(s_next, row) else self._changing(s, s_next, row)

    @contextmanager
    def _changing(self, s: int, s_next: int, row: np.ndarray) -> Iterator[None]:
        kept = self.here[s_next].copy()
        self.onward[s_next] = row
        if s_next != s:
            self.here[s_next] = row
        try:
            yield
            kept = row
        finally:
            self.set(s_next, kept)
