"""Every step of a training. Each lane writes its steps to a short page, which is emptied between calls of the loop."""

import threading
from collections.abc import Mapping

import numpy as np

from rlc import ir
from rlc.support.validators import check_memory

PAGE_STEPS = 1024
STEP = np.dtype(
    [
        *[(name, np.int64) for name in ("run", "episode", "t", "state", "action")],
        ("reward", np.float64),
        ("next_state", np.int64),
        *[(name, np.bool_) for name in ("terminated", "truncated")],
    ],
    align=True,
)
_PAGES, _FILLED = "choices.pages", "choices.filled"
_COUNTING = threading.Lock()


def check_choices_fit(steps: int) -> None:
    """They are held twice while they are put in order."""
    check_memory(f"the choices of {steps:,} steps", 2 * steps * STEP.itemsize, "use fewer runs, or a smaller budget")


class Choices:
    """Batches, on any threads, are told apart by their runs."""

    def __init__(self) -> None:
        self._chunks: dict[range, list[np.ndarray]] = {}
        self._count = 0
        self._columns: dict[str, np.ndarray] = {}

    def begin(self, runs: range, lanes: int) -> dict[str, np.ndarray]:
        """The arrays for a batch's loop, by key. A batch that begins again loses the steps that it had."""
        self._add(-sum(map(len, self._chunks.get(runs, ()))))
        self._chunks[runs] = []
        return {_PAGES: np.zeros((lanes, PAGE_STEPS), STEP), _FILLED: np.zeros(lanes, np.int64)}

    def collect(self, runs: range, arrays: Mapping[str, np.ndarray]) -> None:
        """Empty the pages."""
        pages, filled = arrays[_PAGES], arrays[_FILLED]
        steps = np.concatenate([page[:count] for page, count in zip(pages, filled, strict=True)])
        steps["run"] += runs.start
        self._chunks[runs].append(steps)
        filled[:] = 0
        self._add(len(steps))

    def columns(self, tiling: ir.Tiling | None) -> dict[str, np.ndarray]:
        """By run, and then in time. Over tiles, a state is the number of its bin."""
        if not self._columns:
            chunks = [chunk for batch in self._chunks.values() for chunk in batch]
            order = np.argsort(np.concatenate([chunk["run"] for chunk in chunks]), kind="stable")
            columns = {name: np.concatenate([chunk[name] for chunk in chunks])[order] for name in STEP.names or ()}
            if tiling:
                columns |= {name: tiling.bin_of(columns[name]) for name in ("state", "next_state")}
            self._columns, self._chunks = columns, {}
        return dict(self._columns)

    def _add(self, steps: int) -> None:
        with _COUNTING:
            self._count += steps
        check_choices_fit(self._count)
