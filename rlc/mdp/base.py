"""What every kind of problem offers to training, sweeps and pictures."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from rlc.mdp.continuous import Coding
from rlc.mdp.options import refuse_options
from rlc.support.archives import Archive
from rlc.support.diagnostics import InputError
from rlc.support.presenting import Presented
from rlc.support.validators import seal

Parts = dict[str, str]  # a hash of each named piece of a user's code and data


@dataclass(frozen=True, eq=False)
class Grid:
    """How to draw a problem whose states are the cells of a rectangle, numbered row by row."""

    shape: tuple[int, int]
    walls: np.ndarray  # this and the next two are boolean arrays of `shape`
    goals: np.ndarray
    hazards: np.ndarray  # holes and cliffs
    arrows: tuple[str, ...]  # one for each action

    @cached_property
    def cells(self) -> np.ndarray:
        """The (row, column) of each state, as an (n_states, 2) array."""
        return seal(np.indices(self.shape, dtype=np.int32).reshape(2, -1).T.copy())

    def marked(self, marks: np.ndarray) -> np.ndarray:
        """A text for each cell: # for a wall, G for a goal, X for a hazard, and otherwise its state's mark."""
        return np.select([self.walls, self.goals, self.hazards], ["#", "G", "X"], marks.reshape(self.shape))


@dataclass(frozen=True)
class Lineup:
    """The tables or simulators that some runs meet. One table may hold several problems, each a block of states."""

    members: Sequence["Problem"]
    order: np.ndarray  # the number of the problem in each phase; a row for each run, or one row for all


class Problem(Presented, ABC):
    """The defaults are those of a problem that runs compiled and never changes. A cluster's workers get its pickle."""

    name: str
    n_states: int
    n_actions: int
    max_episode_steps: int | None
    grid: Grid | None = None
    coding: Coding | None = None  # of observations that are real numbers
    state_labels: tuple[str, ...] | None = None
    action_labels: tuple[str, ...] | None = None

    live: ClassVar[bool] = False  # stepped from Python: never on a GPU, and an edit is found by `parts` and a replay
    threads_help: ClassVar[bool] = True
    is_table: bool = True  # or made of tables. Only these run on a GPU
    default_runs: int = 100
    most_runs: int | None = None
    differs_by_run: bool = False
    changes: tuple[int, ...] = ()  # the steps after which it becomes another
    seats: tuple["Problem", ...] = ()  # of a game: the problem as each player meets it
    profit_range: tuple[float, float] | None = None  # of a game: the mean rewards whose profit gains are 0 and 1
    initial_rewards: np.ndarray | None = None  # of a seat: what its initial values take each action to pay for ever

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A hash that differs between problems that may give other results."""

    @abstractmethod
    def with_time_limit(self, max_episode_steps: int) -> Self:
        """The same problem with another time limit, shorter or longer."""

    @abstractmethod
    def tabulated(self) -> Any:
        """The problem as an MDP. If it has no faithful table, an InputError says why."""

    def with_options(self, options: Mapping[str, Any]) -> Self:
        refuse_options(options)
        return self

    def with_coding(self, coding: Coding) -> Self:
        """The same problem, seen through bins or tiles."""
        raise InputError(f"{self.name} is a table, whose states have no numbers to put into {type(coding).__name__}")

    def named(self, name: str) -> Self:
        """With this name, if it has none of its own."""
        return self

    def pinned(self, seed: int) -> Self:
        """The problem for a training with this seed, which no later edit of its code or data can change."""
        return self

    def at(self, run: int, step: int = 0) -> "Problem":
        """What a run meets once it has taken so many steps."""
        return self

    def lineup(self, runs: range) -> Lineup:
        return Lineup([self], np.zeros((1, 1), int))

    @property
    def legal(self) -> np.ndarray | None:
        """(n_states, n_actions) booleans, or None if only a run can find them out."""
        return None

    @property
    def varies(self) -> bool:
        return self.differs_by_run or bool(self.changes)

    @property
    def masks_vary(self) -> bool:
        """Whether each run's result has masks of its own."""
        return self.legal is None

    def endless_state(self) -> int | None:
        """A state that is known to be reachable from the start and to lead to no termination, or None."""
        return None

    def may_terminate(self) -> bool:
        """False if it is known that no step ever terminates."""
        return True

    @property
    def outline(self) -> str:
        """The hash by which a saved experiment knows the problem. What it leaves out is in `parts`."""
        return self.fingerprint

    def parts(self, imported: bool = False) -> Parts:
        """With `imported`, only those that a worker imports for itself."""
        return {}

    def archive(self) -> Archive | None:
        """What a saved experiment keeps in order to build the problem again, if anything."""
        return None

    def origin(self) -> dict[str, Any]:
        """What a saved experiment notes about it for people, as JSON."""
        return {}
