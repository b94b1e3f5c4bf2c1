"""What an experiment consists of, as plain data: enough to read its results, and to tell it from any other."""

import hashlib
import itertools
import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from rlc.codegen.monitors import OF_ACTIONS
from rlc.codegen.variables import table_key
from rlc.training.budget import Budget

Value = float | str  # a number, or the text of a schedule
EXACT = ("policy_value", "q_error")
PLAYER = "player"  # in a game, the last axis of the grid


@dataclass(frozen=True)
class TableRecord:
    """One of a spec's own tables, counts or scalars, as it is in one cell."""

    name: str
    axes: tuple[str, ...]
    shape: tuple[int, ...]
    is_q: bool

    @property
    def measure(self) -> str:
        """The name that its numbers are kept under."""
        return "q" if self.is_q else table_key(self.name)

    @property
    def extent(self) -> tuple[slice, ...]:
        """Its part of a padded array."""
        return tuple(map(slice, self.shape))


@dataclass(frozen=True)
class Cell:
    """One algorithm with one setting of those grid parameters that it has. In a game, one player of that."""

    algorithm: str
    settings: dict[str, Value]
    params: dict[str, Value]  # all of them, defaults included
    shard_runs: int
    tables: tuple[TableRecord, ...] = ()
    criteria: dict[str, str] = field(default_factory=dict)  # what each exact record is measured against, in words
    spec: str = ""  # a player's own, as `algorithm` names those of all players

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Cell":
        tables = (
            TableRecord(**table | {"axes": tuple(table["axes"]), "shape": tuple(table["shape"])})
            for table in record.get("tables", ())
        )
        record = record | {"tables": tuple(tables)}
        return cls(**record)

    @property
    def record(self) -> dict[str, Any]:
        """Without `tables`, `criteria` and `spec` if there are none, so that stored digests hold."""
        record = {name: getattr(self, name) for name in ("algorithm", "settings", "params", "shard_runs")}
        optional = {"criteria": self.criteria, "spec": self.spec, "tables": [vars(table) for table in self.tables]}
        return record | {name: value for name, value in optional.items() if value}

    @property
    def spec_name(self) -> str:
        """Its key in the design's `specs`."""
        return self.spec or self.algorithm

    @property
    def stored_tables(self) -> list[TableRecord]:
        return [table for table in self.tables if not table.is_q]

    @property
    def table_entries(self) -> int:
        """In the stored tables of one run."""
        return sum(math.prod(table.shape) for table in self.stored_tables)

    @property
    def label(self) -> str:
        return label(self.algorithm, self.settings)


@dataclass(frozen=True)
class Shard:
    """Consecutive runs of one cell: the unit of saving. With those of its game's other players, the unit of work."""

    cell: int
    first_run: int
    runs: int


@dataclass(frozen=True)
class Kept:
    """What is kept of a shard's runs."""

    summary: bool
    exact_gamma: float | None  # at which the exact measures are taken, if they are
    masks: bool
    tables: frozenset[str]  # by name
    records: dict[str, str]  # the measure of each that is one number at a point
    pairs_runs: bool
    q_shape: tuple[int, int]  # a player with fewer states or actions is padded to it


@dataclass(frozen=True)
class ProblemRecord:
    name: str
    fingerprint: str
    n_states: int
    n_actions: int
    live: bool


@dataclass(frozen=True)
class Design:
    specs: dict[str, str]  # the text of each, by name
    problem: ProblemRecord
    seed: int
    runs: int
    episodes: int | None
    steps: int | None
    bin_width: int | None
    max_episode_steps: int | None
    q0: Value | None  # a number, or the hash of an array
    summary: bool
    exact: bool
    grid: dict[str, list[Value]]
    cells: list[Cell]
    device: str = "cpu"
    exact_gamma: float | None = None  # at which the exact measures judge every cell; without it, each cell's own
    masks: bool = False  # whether each run's action masks are recorded
    one_table: bool = True  # False for a problem that runs compiled, but has no one table to save
    every: int | None = None
    records: list[str] | None = None  # those that are one number at a point; the others are among the cells' tables
    until_stable: int | None = None
    states: dict[str, Any] | None = None  # the bins or tiles
    seats: list[list[int]] | None = None  # of a game: each player's numbers of states and actions
    profit_gain: bool = False  # whether the game has one

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Design":
        record = record | {
            "problem": ProblemRecord(**record["problem"]),
            "cells": [Cell.from_record(cell) for cell in record["cells"]],
        }
        return cls(**record)

    @cached_property
    def record(self) -> dict[str, Any]:
        """A field at its default is left out, so that adding one changes no stored digest."""
        given = [each.name for each in fields(self) if getattr(self, each.name) != each.default]
        return {name: getattr(self, name) for name in given} | {
            "problem": asdict(self.problem),
            "cells": [cell.record for cell in self.cells],
        }

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.record).encode()).hexdigest()

    @cached_property
    def kept(self) -> Kept:
        tables = frozenset(table.name for cell in self.cells for table in cell.tables)
        q_shape = self.problem.n_states, self.problem.n_actions
        return Kept(self.summary, self.exact_gamma, self.masks, tables, self.record_measures, self.compares, q_shape)

    @cached_property
    def algorithms(self) -> list[str]:
        return list(dict.fromkeys(cell.algorithm for cell in self.cells))

    @property
    def players(self) -> int:
        """So many consecutive cells are trained together."""
        return len(self.seats) if self.seats else 1

    @property
    def varied(self) -> dict[str, list[Value]]:
        """The grid that was asked for."""
        return {name: values for name, values in self.grid.items() if not (self.seats and name == PLAYER)}

    @property
    def compares(self) -> bool:
        """Whether it is a few algorithms, whose differences from the first are of interest."""
        return not self.grid and len(self.cells) > 1

    @cached_property
    def record_measures(self) -> dict[str, str]:
        """A record goes by its own name, unless a value at the end of the run may have that."""
        free = {"rms_error", *OF_ACTIONS, *(() if self.exact else EXACT)}
        return {name: name if name in free else over_time(name) for name in self.records or ()}

    def criteria(self, measure: str, cells: Iterable[Cell]) -> list[str]:
        """What a record is measured against in each of some cells; nothing if it is the same in all, or no record."""
        name = next((name for name, own in self.record_measures.items() if own == measure), "")
        found = [cell.criteria.get(name, "-") for cell in cells]
        return found if len({*found} - {"-"}) > 1 else []

    @property
    def record_times(self) -> np.ndarray:
        return (self.every or 0) * np.arange(1, 1 + self.sizes.get("point", 0))

    @cached_property
    def has_tables(self) -> bool:
        return any(cell.tables for cell in self.cells)

    @property
    def curve(self) -> str:
        return self.budget.curve

    @property
    def time_unit(self) -> str:
        """What the budget counts. It names the dimension along a curve."""
        return "episode" if self.episodes else "step"

    @property
    def judged_at(self) -> Value:
        """The gamma of the exact measures, or words that say that there are several."""
        gammas = {self.gamma_of(cell) for cell in self.cells}
        return gammas.pop() if len(gammas) == 1 else "each setting's own"

    def gamma_of(self, cell: Cell) -> Value:
        """The gamma at which a cell's exact measures were taken."""
        return cell.params["gamma"] if self.exact_gamma is None else self.exact_gamma

    @cached_property
    def bin_edges(self) -> np.ndarray:
        """The episodes or steps that lie between the points of a curve."""
        return self.budget.edges

    @property
    def budget(self) -> Budget:
        return Budget(self.episodes, self.steps, self.bin_width)

    @cached_property
    def sizes(self) -> dict[str, int]:
        sizes = {self.time_unit: self.budget.points, "state": self.problem.n_states, "action": self.problem.n_actions}
        return sizes | {"point": self.budget.total // self.every} if self.every else sizes

    @cached_property
    def measures(self) -> dict[str, tuple[str, ...]]:
        """What is recorded of each run of every cell, and the dimensions that it has."""
        curves = {"returns": ("episode",), "lengths": ("episode",)} if self.episodes else {"rewards": ("step",)}
        numbers = ["score", "final", "steps", "episodes", *(EXACT if self.exact else ())]
        if self.seats:
            numbers += ["greedy_reward", "profit_gain"] if self.profit_gain else ["greedy_reward"]
        if self.until_stable:
            numbers += ["stable"] if self.summary else ["stable", "final_state"]
        records = dict.fromkeys(self.record_measures.values(), ("point",))
        tables = dict.fromkeys(["q", "legal"] if self.masks else ["q"], ("state", "action"))
        return {**curves, **dict.fromkeys(numbers, ()), **records, **tables, "diverged": ()}

    def shape(self, measure: str) -> tuple[int, ...]:
        return tuple(self.sizes[dimension] for dimension in self.measures[measure])

    def shard(self, cell: int, first_run: int) -> Shard:
        return Shard(cell, first_run, min(self.cells[cell].shard_runs, self.runs - first_run))

    def positions(self) -> np.ndarray:
        """The cell at each (algorithm, grid values...). One stands at every value of a parameter that it lacks."""
        found = np.empty((len(self.algorithms), *map(len, self.grid.values())), np.int64)
        first = 0
        for row, (_, group) in enumerate(itertools.groupby(self.cells, lambda cell: cell.algorithm)):
            cells = list(group)
            shape = [len(values) if name in cells[0].settings else 1 for name, values in self.grid.items()]
            found[row] = np.arange(first, first + len(cells)).reshape(shape)
            first += len(cells)
        return found


def over_time(name: str) -> str:
    return f"{name}_over_time"


def value_text(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"


def label(algorithm: str, settings: dict[str, Value]) -> str:
    return ", ".join([algorithm, *(f"{name}={value_text(value)}" for name, value in settings.items())])
