"""An experiment's runs, gathered shard by shard in any order."""

import threading
from collections.abc import Iterator
from functools import cached_property, reduce

import numpy as np

from rlc.experiments.design import Design, Shard
from rlc.experiments.gathered_tables import GatheredTables
from rlc.experiments.measures import Outcome
from rlc.experiments.ranking import Row
from rlc.experiments.statistics import Arrays, Summary

_TYPES: dict[str, type] = dict.fromkeys(("lengths", "steps", "episodes", "final_state"), np.int64)
_TYPES |= dict.fromkeys(("diverged", "legal", "stable"), np.bool_)


class GatheredRuns:
    """Holds every run in `arrays`, whose first axes are the cell and the run, or else one summary for each cell."""

    def __init__(self, design: Design) -> None:
        self.design, self.runs_done, self.runs_wanted = design, 0, len(design.cells) * design.runs
        types = _TYPES | ({"lengths": np.float64} if design.budget.bins_episodes or design.until_stable else {})
        self.arrays: Arrays = {
            name: np.zeros((len(design.cells), design.runs, *design.shape(name)), types.get(name, np.float64))
            for name in (() if design.summary else design.measures)
        }
        self.tables = GatheredTables(design)
        self.finished = np.zeros((len(design.cells), 0 if design.summary else design.runs), bool)  # in `arrays`
        self.joined: dict[int, Summary] = {}  # of as many of each cell's first runs as have arrived
        self._early: dict[tuple[int, int], Summary] = {}  # those that wait for earlier runs
        self._lock = threading.Lock()

    def places(self, shard: Shard) -> Arrays:
        """Where a shard's runs belong."""
        runs = slice(shard.first_run, shard.first_run + shard.runs)
        return {name: array[shard.cell, runs] for name, array in self.arrays.items()}

    def add(self, shard: Shard, outcome: Outcome) -> None:
        """Any thread may call this."""
        if not isinstance(outcome, Summary):
            for name, place in self.places(shard).items():
                place[:] = outcome[name]  # no work if it was trained in place
            self.tables.add(shard, outcome)
        with self._lock:
            self.runs_done += shard.runs
            if not isinstance(outcome, Summary):
                self.finished[shard.cell, shard.first_run : shard.first_run + shard.runs] = True
                return
            self._early[shard.cell, shard.first_run] = outcome
            while following := self._early.pop((shard.cell, self._runs_joined(shard.cell)), None):
                before = self.joined.get(shard.cell)
                self.joined[shard.cell] = before.joined(following) if before else following

    def first_runs(self) -> Iterator[tuple[int, int, Arrays]]:
        """For each cell that has a run: the cell, that run's number, and what is kept of it."""
        for cell, summary in self.joined.items():
            yield cell, 0, summary.first
        for cell in np.flatnonzero(self.finished.any(axis=1)).tolist():
            run = int(self.finished[cell].argmax())
            yield cell, run, {name: array[cell, run] for name, array in self.arrays.items()}

    def _runs_joined(self, cell: int) -> int:
        return self.joined[cell].runs if cell in self.joined else 0

    @property
    def runs_missing(self) -> int:
        return self.runs_wanted - self.runs_done

    def missing(self) -> Iterator[Shard]:
        """Of a game, those of the first player, if any player lacks them."""
        design = self.design
        for first in range(0, len(design.cells), design.players):
            cells = range(first, first + design.players)
            for run in range(min(map(self._runs_joined, cells)), design.runs, design.cells[first].shard_runs):
                if design.summary or not self.finished[cells, run].all():
                    yield design.shard(first, run)

    def has(self, shard: Shard) -> bool:
        if self.design.summary:
            return shard.first_run < self._runs_joined(shard.cell)
        return bool(self.finished[shard.cell, shard.first_run])

    @cached_property
    def rows(self) -> list[Row]:
        """The statistics of each cell that has any runs. They are the same to the bit with and without `summary`."""
        begun = [cell for cell, finished in enumerate(self.finished) if cell in self.joined or finished.any()]
        return [Row(cell, self.design.cells[cell], self._summary(cell)) for cell in begun]

    def _summary(self, cell: int) -> Summary:
        if self.design.summary:
            return self.joined[cell]
        size = self.design.cells[cell].shard_runs
        parts = (
            Summary.of(self.places(self.design.shard(cell, first)), first if self.design.compares else None)
            for first in range(0, self.design.runs, size)
            if self.finished[cell, first]
        )
        return reduce(Summary.joined, parts)

    @property
    def diverged(self) -> list[int]:
        """How many runs of each cell diverged."""
        if self.design.summary:
            return [self.joined[cell].diverged if cell in self.joined else 0 for cell in range(len(self.finished))]
        return self.arrays["diverged"].sum(axis=1).tolist()
