"""A training request, checked and complete."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rlc import ir
from rlc.codegen.measures import Measure, measures_of
from rlc.codegen.monitors import OF_ACTIONS, OF_VALUES
from rlc.codegen.variables import total_bytes
from rlc.mdp import Problem, resolve
from rlc.project import Configured, Params, SpecSource
from rlc.support.diagnostics import InputError
from rlc.support.validators import check_memory, whole
from rlc.training import arguments, recording
from rlc.training.budget import Budget
from rlc.training.per_run import check_each_run

MAX_COUNT = 2**60
DEVICES = ("cpu", "cuda")


@dataclass(frozen=True)
class Job:
    """Everything that fixes the result of run i. The budget is `episodes` or `steps`; the other is None."""

    algorithm: ir.Algorithm
    configured: Configured
    env: Problem
    episodes: int | None
    steps: int | None
    time_limit: int | None
    seed: int
    q0: Any
    device: str = "cpu"
    bins: int | None = None
    records: tuple[str, ...] = ()
    every: int | None = None
    until_stable: int | None = None
    per_run: Mapping[str, np.ndarray] = field(default_factory=dict)  # `configured` has the first run's
    keeps_choices: bool = False
    player: int = 0  # in a game

    def stream_keys(self, entropy: int | list[int]) -> tuple[int, int]:
        """The learner's and the environment's. The first player of a game has that of a learner who is alone."""
        first, world, *others = np.random.SeedSequence(entropy).generate_state(2 + self.player, np.uint64).tolist()
        return (first, *others)[self.player], world

    @property
    def params(self) -> dict[str, Any]:
        """Every parameter that is no input."""
        return {**self.configured.params, **self.per_run}

    @cached_property
    def budget(self) -> Budget:
        return Budget.of(self.episodes, self.steps, self.bins)

    @cached_property
    def dimensions(self) -> ir.Dimensions:
        """The sizes that the shapes of measures are given in."""
        sizes = self.algorithm.dimensions(self.env.n_states, self.env.n_actions, self.configured.numbers)
        points = {"points": self.budget.points, "episodes": self.budget.points if self.episodes else 0}
        return {**sizes, **points, "records": self.budget.total // self.every if self.every else 0}

    @cached_property
    def measures(self) -> Sequence[Measure]:
        with_masks = self.env.masks_vary and not self.env.live
        return measures_of(self.algorithm, with_masks, self.records, bool(self.until_stable))

    def bytes_of(self, is_wanted: Callable[[Measure], bool]) -> int:
        """The size of some measures of one run."""
        return total_bytes((measure.buffer for measure in self.measures if is_wanted(measure)), self.dimensions)

    def check_records_fit(self, runs: int) -> None:
        kept = self.bytes_of(lambda measure: measure.moment == "record" and not measure.is_transient)
        what = f"the records of {runs:,} runs at {self.dimensions['records']:,} points"
        size = runs * kept + self.bytes_of(lambda measure: measure.is_transient)
        check_memory(what, size, "use a larger every, or fewer runs")

    @cached_property
    def horizon(self) -> int | None:
        """The time limit, if regret is that of the steps which remain, as it is without a discount."""
        if self.configured.params.get("gamma", 1) != 1 or not set(OF_ACTIONS) & set(self.records):
            return None
        return self.time_limit or (self.env.tabulated().max_episode_steps if self.env.live else None)

    @property
    def criteria(self) -> dict[str, str]:
        """What each exact record is measured against, in words."""
        gamma = self.configured.params.get("gamma")
        at_gamma = f"gamma={gamma:.10g}" if isinstance(gamma, float) else "average reward"
        of_actions = f"{self.horizon:,} steps" if self.horizon else "no discount" if gamma in (1, None) else at_gamma
        criteria = dict.fromkeys(OF_VALUES[1:], at_gamma) | dict.fromkeys(OF_ACTIONS, of_actions)
        criteria["rms_error"] += ", its own policy" if self.records and self.algorithm.predicted else ""
        return {name: criteria[name] for name in self.records if name in criteria}

    @property
    def cap(self) -> int | None:
        """The length at which an episode that nothing else would stop is taken to be stuck."""
        if self.steps or self.time_limit:
            return None
        return 10**7 + 1000 * self.env.n_states * self.env.n_actions

    def stuck_error(self, run: int) -> InputError:
        return InputError(
            f"an episode of {self.algorithm.name} on {self.env.name} (run {run}) has not ended after "
            f"{self.cap:,} steps: set a time limit with max_episode_steps (--max-episode-steps), or budget by steps"
        )


def make_job(
    algorithm: SpecSource,
    env: Any,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    params: Params | None = None,
    max_episode_steps: int | None = None,
    q0: Any = None,
    device: str = "cpu",
    bins: int | None = None,
    record: Any = None,
    every: int | None = None,
    until_stable: int | None = None,
    omits_records: bool = False,
    per_run: Mapping[str, np.ndarray] = {},
    choices: bool = False,
    player: int | None = None,
) -> Job:
    """With `omits_records`, those that cannot be taken are left out, and not refused. A player's `env` is its seat."""
    if (episodes is None) == (steps is None):
        raise InputError("give either episodes or steps as the budget of a run")
    episodes = None if episodes is None else whole("episodes", episodes, 1, MAX_COUNT)
    steps = None if steps is None else whole("steps", steps, 1, MAX_COUNT)
    bins = None if bins is None else whole("bins", bins, 1, MAX_COUNT)
    seed = whole("seed", seed, 0, arguments.MAX_SEED)
    problem = (resolve(env) if player is None else env).pinned(seed)
    if problem.seats:
        raise InputError(f"{problem.name} is a game, which only train and sweep can take")
    spec, configured = arguments.learner(algorithm, params, problem.coding)
    check_each_run(configured, per_run)
    limit = problem.max_episode_steps
    if max_episode_steps is not None:
        limit = whole("max_episode_steps", max_episode_steps, 1, MAX_COUNT)
    if episodes and not limit and (state := problem.endless_state()) is not None:
        raise InputError(
            f"episodes of {problem.name} never end once they reach state {state}, so episodes= cannot be the budget: "
            "train for a number of steps, or set max_episode_steps"
        )
    if steps and not limit and spec.learns_between_episodes and not problem.may_terminate():
        raise InputError(
            f"{spec.name} learns when an episode ends, but those of {problem.name} never do: "
            "set max_episode_steps (--max-episode-steps)"
        )
    _check_tables_change(spec)
    configured = arguments.sized(configured, problem.n_states, problem.n_actions)
    if check_device(device) == "cuda" and problem.live:
        raise InputError(f"{problem.name} is stepped live in Python, so it cannot run on a GPU: use the device cpu")
    if device == "cuda" and not problem.is_table:
        advice = "use the cpu" if problem.coding else "use the cpu, or rlc.tabulate"
        raise InputError(f"{problem.name} is a simulator, which cannot run on a GPU: {advice}")
    if choices not in (True, False):
        raise InputError(f"choices must be True or False, not {choices!r}")
    if device == "cuda" and per_run:
        raise InputError(f"on a GPU all runs share their parameters: give one {min(per_run)}, or use the device cpu")
    if device == "cuda" and choices:
        raise InputError("a GPU cannot keep the choices: use the device cpu")
    names = recording.record_names(record)
    refused = recording.refusals(configured, problem, names, per_run)
    if refused and not omits_records:
        raise InputError(next(iter(refused.values())))
    return Job(
        algorithm=spec,
        configured=configured,
        env=problem,
        episodes=episodes,
        steps=steps,
        time_limit=limit,
        seed=seed,
        q0=q0,
        device=device,
        bins=bins,
        records=tuple(name for name in names if name not in refused),
        every=recording.interval(every, bool(names), episodes or steps or 0),
        until_stable=recording.stable_steps(spec, until_stable, is_alone=player is None),
        per_run=per_run,
        keeps_choices=bool(choices),
        player=player or 0,
    )


def _check_tables_change(spec: ir.Algorithm) -> None:
    for table in spec.unwritten:
        is_scheduled = any(table.name in ir.tables_read(node) for node in spec.nodes if isinstance(node, ir.Held))
        is_a_constant = table.initial and not (table.axes or is_scheduled)
        if not is_a_constant and table.name not in ir.tables_read(spec.value):
            raise InputError(
                f"{spec.name} reads {table.name}, but nothing changes it, so it would be {table.initial:g} throughout: "
                "change it in the update, or declare it as an `input`"
            )


def check_runs(problem: Problem, runs: int | None, per_run: Mapping[str, np.ndarray] = {}) -> int:
    """By default there is a run for each of a list's problems, or for each of a parameter's numbers, or else one."""
    usual = problem.most_runs or max(map(len, per_run.values()), default=1)
    runs = whole("runs", usual if runs is None else runs, 1, MAX_COUNT)
    for name, values in per_run.items():
        if len(values) != runs:
            raise InputError(f"{name} needs a number for each run, but has {len(values):,} for {runs:,} runs")
    if problem.most_runs and runs > problem.most_runs:
        raise InputError(f"run i gets problem i, but there are {runs:,} runs and only {problem.most_runs:,} problems")
    return runs


def check_device(device: Any) -> str:
    if device not in DEVICES:
        raise InputError(f"there is no device '{device}': use cpu, or cuda for an NVIDIA GPU")
    return device
