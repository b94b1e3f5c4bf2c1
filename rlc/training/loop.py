"""A job's compiled training loop, and what all its runs start from."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from rlc import ir
from rlc.backends.cache import kernels
from rlc.codegen import Variant
from rlc.codegen.variables import table_key
from rlc.codegen.variant import Recording
from rlc.project.runtime_files import Flavour
from rlc.runtime.records import BUDGET, NEVER
from rlc.training import arguments
from rlc.training.divergence import largest
from rlc.training.job import Job
from rlc.training.result import Result
from rlc.training.worlds import World

PLANS = ("model.", "queue.", "replay.")  # how the keys of what a planner remembers begin
_FIRST_ROOM = 1000  # for the steps of an episode that is held. At 1024, all lanes' would share one set of the cache
_SCHEDULED_PLANNING = 1000  # a guess at its steps


class Loop:
    def __init__(self, job: Job, runs: range, world: World, variant: Variant, flavour: Flavour) -> None:
        recording = Recording(job.records, bool(job.steps), bool(job.horizon)) if job.records else None
        is_tiled = bool(job.algorithm.tiling)
        variant = replace(
            variant,
            recording=recording,
            watches=bool(job.until_stable),
            is_tiled=is_tiled,
            has_wide_cursor=variant.has_wide_cursor or is_tiled,
            per_run=tuple(sorted(job.per_run)),
            keeps_choices=job.keeps_choices,
        )
        self.job, self.world, self.variant = job, world, variant
        self.kernels = kernels(job.algorithm, variant, flavour)
        self.numbers = self.kernels.program.numbers(job.configured.numbers) | world.numbers
        self.numbers |= {"n_states": job.dimensions["n_states"], ir.HAS_Q0.name: int(job.q0 is not None)}
        self.numbers["watch.stable_steps"] = job.until_stable or 0
        self.arrays = dict(world.arrays)
        if job.records:
            from rlc.training.truths import truths

            for key, value in truths(job, runs).items():
                if isinstance(value, np.ndarray):
                    self.arrays[key] = value
                else:
                    self.numbers[key] = value
        dimensions = {**job.dimensions, "capacity": self._capacity()}
        self.fresh = arguments.new_arrays(job.configured, self.kernels.program, dimensions, job.q0)

    def _capacity(self) -> int:
        """The first room in the arrays that grow: for a window of steps, an episode, or a model."""
        algorithm = self.job.algorithm
        episode = _FIRST_ROOM if algorithm.holds_episodes else 0
        return max(self._window, episode, self.world.model_capacity if algorithm.planning else 0)

    @property
    def _window(self) -> int:
        """The steps of an n-step return."""
        returns = self.job.algorithm.returns
        return int(self.job.configured.numbers["n"]) if returns and returns.steps else 0

    @cached_property
    def _largest_initial_value(self) -> float:
        return largest(self.fresh[table_key(self.job.algorithm.q0_table.name)])

    def judge(self, result: Result, runs: slice) -> None:
        result.judge(runs, self._scale(result, runs))

    def judge_stopped(self, result: Result, runs: slice) -> None:
        """Judge those that have ended in trouble, so that the others need not get that far first."""
        for run in runs.start + np.flatnonzero(result.stopped_early(runs) & ~result.diverged[runs]):
            self.judge(result, slice(run, run + 1))

    def finish(self, result: Result, runs: slice, leftovers: Mapping[str, np.ndarray]) -> None:
        """Complete the results of a batch, with what it has left."""
        self.judge(result, runs)
        if self.job.records:
            from rlc.training.points import complete_records

            complete_records(result, runs, self._scale(result, runs), leftovers)
        if len(result.q) == 1:
            result.plans = {key: array for key, array in leftovers.items() if key.startswith(PLANS)}

    def _scale(self, result: Result, runs: slice) -> float | np.ndarray:
        """Where the rewards are not known beforehand, each run's curve tells their size."""
        rewards = self.world.reward_scale
        scale = np.abs(result.curves[runs]).max(axis=1) if rewards is None else rewards
        return np.fmax(scale, self._largest_initial_value)

    def step_cost(self, most_planned: float = math.inf) -> float:
        """At worst, in updates of four actions. A step can turn costly at any time, as when a queue fills."""
        job = self.job
        numbers: dict[str, float | np.ndarray] = {**job.configured.numbers, **job.per_run}
        planned = float(np.max(numbers.get("planning", _SCHEDULED_PLANNING))) if job.algorithm.planning else 0
        return (1 + min(planned, most_planned)) * max(1, job.env.n_actions / 4) + self._window / 4

    def budgets(self, first_run: int, runs: int) -> np.ndarray:
        """The one record that tells the loop which runs to train, and for how long."""
        job = self.job
        limits = {
            "episodes": job.episodes,
            "steps": job.steps,
            "bin_width": job.budget.per_point if job.steps else None,
            "bin_episodes": None if job.steps else job.budget.per_point,
            "time_limit": job.time_limit,
            "cap": job.cap,
            "room": _FIRST_ROOM if job.algorithm.holds_episodes else None,
        }
        budgets = np.zeros(1, BUDGET)
        for name, limit in limits.items():
            budgets[name] = min(limit or NEVER, NEVER)
        budgets["first_run"], budgets["runs"] = first_run, runs
        budgets["agent_key"], budgets["world_key"] = job.stream_keys(job.seed)
        return budgets
