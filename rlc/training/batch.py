"""Some runs in progress, on any device."""

import math
import time
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from rlc import ir
from rlc.backends.cpu import HostWorkspace
from rlc.backends.workspace import Workspace
from rlc.codegen.lanes import fresh
from rlc.mdp import Problem
from rlc.runtime.records import IDLE, NEVER, RUNNING
from rlc.support.diagnostics import InputError
from rlc.training.choices import PAGE_STEPS, Choices
from rlc.training.division import ceil_div
from rlc.training.loop import PLANS, Loop

CHUNK_SECONDS = 0.05  # between chances to report progress and to stop


class Advancing(Protocol):
    @property
    def finished(self) -> bool: ...

    def advance(self, rounds: int) -> None: ...

    def progress(self) -> float: ...


def in_chunks(batch: Advancing, most_rounds: int, may_be_slow: bool) -> Iterator[float]:
    """Advance to the end in short calls. After each, yield how many runs' worth is done."""
    rounds = 1 + most_rounds // (100_000 if may_be_slow else 1000)
    while not batch.finished:
        start = time.perf_counter()
        batch.advance(rounds)
        rounds = 1 + int(rounds * min(16.0, CHUNK_SECONDS / (time.perf_counter() - start + 1e-9)))
        rounds = min(rounds, most_rounds)
        yield batch.progress()


def _within(blocks: np.ndarray, offset: int, like: np.ndarray) -> np.ndarray:
    """One array of each lane's block."""
    return blocks.view(np.uint8)[:, offset : offset + like.nbytes].view(like.dtype).reshape(len(blocks), *like.shape)


class Batch:
    """Lane i takes runs i, i + lanes, and so on. `state` has each lane's learner; `cursors` is the host's copy.

    The `measures` stand in for the arrays `into`, if those are given. Several lanes may take `memory` bytes.
    The steps go to `choices`, if the job keeps them. The players of a game are given their `blocks`.
    """

    def __init__(
        self,
        loop: Loop,
        space: Workspace[Any],
        runs: range,
        lanes: int,
        into: Mapping[str, np.ndarray] | None = None,
        memory: float = math.inf,
        choices: Choices | None = None,
        blocks: np.ndarray | None = None,
    ) -> None:
        self.loop, self.space, self.runs, self._into, self._memory = loop, space, runs, into or {}, memory
        self._buffers, self._choices = loop.kernels.program.state, choices
        self._reached = 0.0  # the most runs' worth that has been done
        self.measures: dict[str, Any] = {}
        self._fixed: dict[str, Any] = {key: space.put(array) for key, array in loop.arrays.items()} | loop.numbers
        self._fixed |= {fresh(buffer).key: space.put(loop.fresh[buffer.key]) for buffer in self._buffers}
        self._fixed |= {ir.parameter_key(name): each[runs.start : runs.stop] for name, each in loop.job.per_run.items()}
        for measure in loop.job.measures:
            if into and not measure.is_transient:
                array = space.stand_in(into[measure.name])
            else:
                array = space.zeros((len(runs), *measure.buffer.lengths(loop.job.dimensions)), measure.dtype)
            self.measures[measure.name] = self._fixed[measure.buffer.key] = array
        self.state: dict[str, Any] = {}
        self._start(min(lanes, len(runs)), blocks)

    def _start(self, lanes: int, blocks: np.ndarray | None = None) -> None:
        for array in self.state.values():
            self.space.drop(array)
        block = self.loop.kernels.program.block
        blocks = HostWorkspace().zeros((lanes, block.cursors), self.loop.variant.cursor) if blocks is None else blocks
        self.cursors, self._budgets = blocks[:, 0], self.loop.budgets(self.runs.start, len(self.runs))
        self.cursors["run"] = np.arange(lanes)
        self.state = {
            key: _within(blocks, block.offsets[key], each)
            if key in block.offsets
            else self.space.zeros((lanes, *each.shape), each.dtype)
            for key, each in self.loop.fresh.items()
        }
        self.state |= {"cursors": self.space.put(self.cursors), "budgets": self.space.put(self._budgets)}
        self._fixed["blocks"] = blocks
        if self._choices:
            self.state |= self._choices.begin(self.runs, lanes)

    @property
    def available(self) -> dict[str, Any]:
        """Everything that the loop may take, by key."""
        return self._fixed | self.state

    def advance(self, rounds: int) -> None:
        """Step each lane up to `rounds` times. How the steps are split into calls changes no result."""
        rounds = min(rounds, PAGE_STEPS) if self._choices else rounds
        try:
            self.space.launch(self.loop.kernels, "advance", len(self.cursors), self.available | {"rounds": rounds})
        except Exception as error:
            if not (self.loop.variant.simulator and self.loop.kernels.module.advance.overloads):
                raise
            self._answer_simulator(error)
        self.take_in()

    def take_in(self) -> None:
        """See to what a call of the loop has left."""
        self.collect_choices()
        self._take_stock()

    def _take_stock(self) -> None:
        """Learn how far the lanes have come, and make room if an episode needs it."""
        self.space.get(self.state["cursors"], self.cursors)
        if (room := self._budgets["room"][0]) != NEVER:
            running = self.cursors[self.cursors["status"] == RUNNING]
            if (running["step"] - running["began"] >= room).any():
                self.grow()

    def collect_choices(self) -> None:
        """It is due before any lane has taken another PAGE_STEPS steps."""
        if self._choices:
            self._choices.collect(self.runs, self.state)

    def _answer_simulator(self, error: Exception) -> None:
        if isinstance(error, BufferError) and self.loop.job.algorithm.planning:  # its model is full
            return self.grow()
        from rlc.training.worlds.simulators import failure

        raise failure(error, self.loop.variant, self.runs, [self.problem_and_state]) from None

    @property
    def problem_and_state(self) -> tuple[Problem, dict[str, Any]]:
        """What it takes to repeat a simulator's call that has failed."""
        return self.loop.job.env, self.state

    def chunks(self, most_rounds: int) -> Iterator[float]:
        return in_chunks(self, most_rounds, bool(self.loop.variant.simulator or self.loop.job.algorithm.has_loops))

    def grow(self) -> None:
        """Double the arrays that hold an episode or a model. If they would not fit, start again with fewer lanes."""
        growing = [buffer.key for buffer in self._buffers if buffer.grows]
        if sum(self.state[key].nbytes for key in (*self.state, *growing)) > self._memory:
            if len(self.cursors) > 1:
                self._start(ceil_div(len(self.cursors), 4))
                return
            if self.loop.job.device == "cuda":
                raise InputError("an episode has outgrown the memory of the GPU: set a time limit for episodes")
        self.state |= {key: self.space.widened(self.state[key]) for key in growing}
        if self._budgets["room"][0] != NEVER:
            self._budgets["room"] *= 2
            self.space.drop(self.state["budgets"])
            self.state["budgets"] = self.space.put(self._budgets)

    @property
    def finished(self) -> bool:
        return bool((self.cursors["status"] == IDLE).all())

    def progress(self) -> float:
        """It never falls, even after a new start."""
        cursors, budget = self.cursors, self.loop.job.budget
        under_way = cursors["episodes" if budget.episodes else "step"].sum(where=cursors["status"] == RUNNING)
        self._reached = max(self._reached, float((cursors["run"] // len(cursors)).sum() + under_way / budget.total))
        return self._reached

    def fetch(self) -> None:
        """Bring the measures to the arrays that they stand in for."""
        for name, array in self._into.items():
            self.space.get(self.measures[name], array)

    def leftovers(self) -> dict[str, np.ndarray]:
        """On the host: the transient measures and, of a run that is alone, what it plans with."""
        found = {
            each.name: self.space.get(self.measures[each.name]) for each in self.loop.job.measures if each.is_transient
        }
        plans = [key for key in self.state if key.startswith(PLANS)] if len(self.runs) == 1 else []
        return found | {key: self.space.get(self.state[key])[0] for key in plans}
