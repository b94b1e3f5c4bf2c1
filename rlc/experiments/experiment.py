"""From a request to a checked experiment: every mistake is found here, before any training."""

import hashlib
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from rlc.experiments.design import PLAYER, Cell, Design, ProblemRecord, Value
from rlc.experiments.entrants import Entrants, job_for
from rlc.experiments.measures import FINAL_PART, exact_measures
from rlc.experiments.memory import check_size
from rlc.experiments.own_tables import recorded_tables
from rlc.mdp import MDP, AnyProblem, Coding, Players, resolve
from rlc.support.caching import digest
from rlc.support.diagnostics import InputError
from rlc.support.validators import whole
from rlc.training.arguments import MAX_SEED, initial_values
from rlc.training.cpu import LANES
from rlc.training.games.job import AnyJob, jobs_of
from rlc.training.games.settings import keys_for, own_key, refuse_players
from rlc.training.job import PROBLEM_PREFIX, Job, check_runs, problem_settings
from rlc.training.recording import record_names, refusals
from rlc.training.result import Result, bytes_per_run

MAX_CELLS = 100_000
SHARD_BYTES = 8 * 2**20
GPU_SHARD_BYTES, GPU_SHARD_RUNS = 2**30, 2**16  # enough runs to fill one
SHARD_STEPS = 2 * 10**7  # a fraction of a second
_STEPS_PER_EPISODE, _COST_OF_LIVE_STEP = 50, 500  # guesses, which set only the size of shards


@dataclass(frozen=True)
class Experiment:
    design: Design
    env: AnyProblem  # that of the first cell
    options: dict[str, Any]  # of `make_job`, the same in every cell
    trainings: list[AnyJob]  # one for each cell or, in a game, for the cells of all its players
    valueless: set[str]  # the exact measures that none of the algorithms has

    @property
    def jobs(self) -> list[Job]:
        """One for each cell."""
        return [job for training in self.trainings for job in jobs_of(training)]

    def training(self, cell: int) -> AnyJob:
        return self.trainings[cell // self.design.players]


def make_experiment(
    algorithms: Any,
    env: Any,
    *,
    grid: Mapping[str, Iterable[Value]] | None = None,
    params: Any = None,
    runs: int | None = None,
    summary: bool = False,
    exact: bool = False,
    env_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Experiment:
    """`options` go to `make_job`: the budget, seed, time limit and so on."""
    (params, problem_params), (grid, problem_grid) = problem_settings(params), problem_settings(grid)
    problem_axes = {
        PROBLEM_PREFIX + name: _axis(PROBLEM_PREFIX + name, values) for name, values in problem_grid.items()
    }
    given = [*(env_options or {}), *problem_params, *problem_grid]
    _refuse_twice(PROBLEM_PREFIX + name for name in given if given.count(name) > 1)
    _check_cells(1, problem_axes)
    made = _problems(env, {**(env_options or {}), **problem_params}, problem_axes, options.get("seed", 0))
    place, problem = next(made)
    entrants = Entrants(algorithms, problem)
    if not problem.seats:
        refuse_players(problem, params, options.get("q0"))
    elif exact:
        raise InputError(f"{problem.name} is a game, which has no exact values: see each player's greedy_reward")
    fixed, grid = entrants.settings("params", params), entrants.settings("grid", grid)
    for name in entrants.inputs_among(grid):
        raise InputError(f"a grid cannot vary the input {name}: scale it by a parameter, or sweep each array alone")
    axes = {name: _axis(name, values) for name, values in grid.items()}
    _refuse_twice(fixed.keys() & axes.keys())
    _check_cells(len(entrants.lineups) * (len(problem.seats) or 1), axes | problem_axes)
    problems, runs = {place: problem, **dict(made)}, check_runs(problem, runs)

    options |= {"record": (names := tuple(sorted(record_names(options.get("record"))))), "omits_records": True}
    cells, trainings, used = list[Cell](), list[AnyJob](), set[str]()
    for algorithm, lineup in entrants.lineups.items():
        specs = [entrants.specs[name] for name in lineup]
        keys = [keys_for(player, spec, fixed | axes) for player, spec in enumerate(specs)]
        own = {key: values for key, values in axes.items() if any(key in each.values() for each in keys)}
        inputs: list[Mapping[str, Any]] = [{} for _ in lineup]
        for values, place in itertools.product(itertools.product(*own.values()), problems):
            settings = dict(zip(own, values, strict=True))
            chosen = [{name: (fixed | settings)[key] for name, key in each.items()} for each in keys]
            chosen = [each | {**read} for each, read in zip(chosen, inputs, strict=True)]  # so that a file is read once
            trainings.append(training := job_for(specs, problems[place], chosen, options))
            inputs = [job.configured.inputs for job in jobs_of(training)]
            settings |= zip(problem_axes, place, strict=True)
            cells += _cells(algorithm, lineup, settings, training, runs)
            for job, each in zip(jobs_of(training), keys, strict=True):
                used |= {key for name, key in each.items() if name in job.algorithm.parameters_read}
    jobs = [job for training in trainings for job in jobs_of(training)]
    numbers = _check_records(jobs, names)
    for name in axes.keys() - used:
        raise InputError(f"the other settings leave nothing that uses {name}, so varying it would change nothing")
    first, axes, outlines = jobs[0], axes | problem_axes, [each.outline for each in problems.values()]
    seats = [seat for each in problems.values() for seat in each.seats or [each]]
    outline = digest(*outlines) if problem_axes else outlines[0]
    is_one_table = isinstance(problem, MDP) and not problem_axes  # which is saved, masks and all
    design = Design(
        specs={name: spec.source for name, spec in entrants.specs.items()},
        problem=ProblemRecord(problem.name, outline, problem.n_states, problem.n_actions, problem.live),
        seed=first.seed,
        runs=runs,
        episodes=first.episodes,
        steps=first.steps,
        bin_width=first.budget.bin_width,
        max_episode_steps=first.time_limit,
        q0=_initial_values(jobs, options.get("q0")),
        summary=bool(summary),
        exact=bool(exact),
        grid=axes | ({PLAYER: list(range(len(problem.seats)))} if problem.seats else {}),
        cells=cells,
        device=first.device,
        exact_gamma=_largest_gamma(jobs) if exact else None,
        masks=not is_one_table and any(seat.legal is None or not seat.legal.all() for seat in seats),
        one_table=is_one_table or problem.live,
        every=first.every,
        records=numbers or None,
        until_stable=first.until_stable,
        states=problem.coding.record if problem.coding else None,
        seats=[[seat.n_states, seat.n_actions] for seat in problem.seats] or None,
        profit_gain=problem.profit_range is not None,
    )
    if first.bins and first.bins < min(FINAL_PART, first.budget.total):
        raise InputError(f"a sweep needs at least {FINAL_PART} bins, as its final score is that of their last tenth")
    check_size(design)
    taken = {"algorithm", "run", "cell", *design.sizes, *design.measures} | ({PLAYER} if problem.seats else set())
    for name in axes.keys() & taken:
        raise InputError(f"results have a '{name}' of their own, so rename that parameter in the spec to vary it")
    return Experiment(design, problem, options, trainings, _check_exact(jobs, design.exact_gamma) if exact else set())


def _refuse_twice(names: Iterable[str]) -> None:
    for name in names:
        raise InputError(f"{name} is both set to one value and varied in the grid, or set twice: leave out one of them")


def _check_cells(learners: int, axes: Mapping[str, list[Value]]) -> None:
    if (size := learners * math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise InputError(f"the grid has {size:,} settings, past the limit of {MAX_CELLS:,}")


def _cells(
    algorithm: str, lineup: tuple[str, ...], settings: dict[str, Value], training: AnyJob, runs: int
) -> Iterator[Cell]:
    shard_runs = min(_shard_runs(job, runs) for job in jobs_of(training))
    for spec, job in zip(lineup, jobs_of(training), strict=True):
        recorded = tuple(recorded_tables(job).values())
        cell = Cell(algorithm, settings, _recorded_params(job), shard_runs, recorded, job.criteria)
        yield cell if job is training else replace(cell, settings=settings | {PLAYER: job.player}, spec=spec)


def _check_records(jobs: list[Job], names: tuple[str, ...]) -> list[str]:
    """Returns those that are one number at a point. Some algorithm must have each."""
    numbers = {name for job in jobs for name in {*job.records} - recorded_tables(job).keys()}
    for name in names:
        if not any(name in job.records for job in jobs):
            raise InputError(refusals(jobs[0].configured, jobs[0].env, (name,))[name])
    for job in {(job.algorithm.source, job.env, job.configured.params.get("gamma")): job for job in jobs}.values():
        job.check_records_fit(1)
        if job.records:
            from rlc.training.truths import truths

            truths(job, range(1))  # a problem without finite values is refused now
    return [name for name in names if name in numbers]


def _problems(
    env: Any, options: Mapping[str, Any], axes: Mapping[str, list[Value]], seed: Any
) -> Iterator[tuple[tuple[Value, ...], AnyProblem]]:
    """Each point of the problem's own axes, and the problem there."""
    names, seed = [name.removeprefix(PROBLEM_PREFIX) for name in axes], whole("seed", seed, 0, MAX_SEED)
    first = None
    for values in itertools.product(*axes.values()):
        given = (int(value) if isinstance(value, float) and value.is_integer() else value for value in values)
        problem = resolve(env, **options, **dict(zip(names, given, strict=True))).pinned(seed)
        if axes and problem.live:
            raise InputError(f"{problem.name} is stepped live, so a grid cannot vary it: sweep each setting by itself")
        first = first or problem
        for trait in ("n_states", "coding", "n_actions", "max_episode_steps"):
            mine, firsts = ([getattr(seat, trait) for seat in each.seats or [each]] for each in (problem, first))
            if mine != firsts:
                raise InputError(f"{', '.join(axes)} changes {trait}, so no grid can vary it: sweep each value alone")
        yield values, problem


def _axis(name: str, values: Any) -> list[Value]:
    if name == f"{PROBLEM_PREFIX}states" and np.iterable(values) and any(isinstance(x, Coding) for x in values):
        raise InputError("a grid cannot vary bins or tiles, as its tables must have one shape: sweep once for each")
    if isinstance(values, str | Mapping) or not np.iterable(values):
        raise InputError(f"the grid needs a list of values for {name}, such as [{values!r}]")
    axis: list[Value] = []
    for value in itertools.islice(sorted(values, key=str) if isinstance(values, set) else values, MAX_CELLS + 1):
        if isinstance(value, bool | np.bool_ | tuple | list | np.ndarray) and name.startswith(PROBLEM_PREFIX):
            value = str(np.asarray(value).tolist()).lower()  # as the command line would give it
        if isinstance(value, bool) or not isinstance(value, Real | str):
            raise InputError(f"a value of {name} must be a number or the text of a schedule, not {value!r}")
        axis.append(value.strip() if isinstance(value, str) else float(value))
    if not axis:
        raise InputError(f"the grid has no values for {name}")
    value, times = Counter(axis).most_common(1)[0]
    if times > 1:
        raise InputError(f"the grid has {name}={value} more than once")
    return axis


def q0_arrays(q0: Any) -> dict[str, np.ndarray]:
    """The numbers of a q0 that has been checked, whether or not a dict names their table."""
    given = {own_key(i, "q0"): own for i, own in enumerate(q0.entries)} if isinstance(q0, Players) else {"q0": q0}
    numbers = {name: next(iter(own.values())) if isinstance(own, Mapping) else own for name, own in given.items()}
    return {name: np.asarray(own, np.float64) for name, own in numbers.items() if own is not None}


def _initial_values(jobs: list[Job], q0: Any) -> Value | None:
    """q0 as a number, or as the hash of arrays."""
    for job in {(job.algorithm.source, job.player, *job.dimensions.values()): job for job in jobs}.values():
        initial_values(job.algorithm, job.q0, job.dimensions)
    hashes = {name: _hashed(values) for name, values in q0_arrays(q0).items()}
    return digest(repr(hashes)) if isinstance(q0, Players) else hashes.get("q0")


def _recorded_params(job: Job) -> dict[str, Value]:
    """An input is known by its hash, unless it is one number throughout."""
    inputs = {
        name: float(values.flat[0]) if (values == values.flat[0]).all() else f"array {str(_hashed(values))[:16]}"
        for name, values in job.configured.inputs.items()
    }
    return job.configured.params | inputs


def _hashed(values: np.ndarray) -> Value:
    return hashlib.sha256(repr(values.shape).encode() + values.tobytes()).hexdigest() if values.ndim else float(values)


def _shard_runs(job: Job, runs: int) -> int:
    """Summaries are joined shard by shard, so this must never depend on the threads or the executor."""
    if job.device == "cuda":
        shards = -(-runs // max(1, min(GPU_SHARD_RUNS, GPU_SHARD_BYTES // bytes_per_run(job))))
        return -(-runs // shards)
    steps = job.steps or (job.episodes or 0) * _STEPS_PER_EPISODE
    if job.env.live:
        by_time = SHARD_STEPS // (steps * _COST_OF_LIVE_STEP)
    else:
        by_time = max(LANES, int(SHARD_STEPS / (steps * (1 + job.configured.numbers.get("planning", 0)))))
    size = bytes_per_run(job)
    by_memory = max(SHARD_BYTES // size, min(LANES, 16 * SHARD_BYTES // size))
    shards = -(-runs // max(1, min(by_time, by_memory)))
    even = -(-runs // shards)
    return even if even <= LANES else min(runs, -(-even // LANES) * LANES)


def _largest_gamma(jobs: list[Job]) -> float:
    """Values at different gammas cannot be compared: a short horizon hides most of a policy's costs."""
    for job in jobs:
        if not isinstance(job.configured.params.get("gamma"), float):
            gain = "" if "gamma" in job.configured.params else ": record regret or policy_value instead"
            raise InputError(f"exact values need one fixed gamma, which {job.algorithm.name} does not have{gain}")
    return max(float(job.configured.params["gamma"]) for job in jobs)


def _check_exact(jobs: list[Job], gamma: float | None) -> set[str]:
    """Evaluate a blank table, to learn now whether the results can be. Returns the measures that are always NaN."""
    blanks = [
        exact_measures(Result.blank(job, 1), gamma) for job in {(j.algorithm.source, j.env): j for j in jobs}.values()
    ]
    return {name for name in blanks[0] if all(np.isnan(blank[name]).all() for blank in blanks)}
