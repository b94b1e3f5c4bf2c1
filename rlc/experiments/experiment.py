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
from rlc.experiments.shard_sizes import runs_per_shard
from rlc.mdp import MDP, AnyProblem, Coding, Players, resolve
from rlc.mdp.options import PROBLEM_PREFIX, problem_settings
from rlc.support.caching import digest
from rlc.support.diagnostics import InputError
from rlc.support.validators import whole
from rlc.training.arguments import MAX_SEED, initial_values
from rlc.training.games.job import AnyJob, jobs_of
from rlc.training.games.settings import keys_for, own_key, refuse_players
from rlc.training.job import Job, check_runs
from rlc.training.recording import record_names, refusals
from rlc.training.result import Result

MAX_CELLS = 100_000
Axes = dict[str, list[Value]]
Place = tuple[Value, ...]  # a value on each of the problem's own axes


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


@dataclass(frozen=True)
class _Plan:
    """Who is to be trained, on what, and with which settings."""

    entrants: Entrants
    fixed: dict[str, Any]  # the learners' parameters that have one value
    learner_axes: Axes
    problem_axes: Axes
    problems: dict[Place, AnyProblem]

    @property
    def problem(self) -> AnyProblem:
        """The first. The others are of its kind and sizes."""
        return next(iter(self.problems.values()))

    @property
    def axes(self) -> Axes:
        return self.learner_axes | self.problem_axes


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
    plan = _plan(algorithms, env, env_options or {}, params, grid, exact, options)
    runs, records = check_runs(plan.problem, runs), tuple(sorted(record_names(options.get("record"))))
    options |= {"record": records, "omits_records": True}

    cells: list[Cell] = []
    trainings: list[AnyJob] = []
    for algorithm, lineup in plan.entrants.lineups.items():
        for settings, training in _trainings(plan, lineup, options):
            trainings.append(training)
            cells += _cells(algorithm, lineup, settings, training, runs)
    jobs = [job for training in trainings for job in jobs_of(training)]
    scalar_records = _check_records(jobs, records)
    _check_axes_matter(plan, cells, jobs)

    design = _design(plan, cells, jobs, runs, scalar_records, options.get("q0"), summary=summary, exact=exact)
    _check_bins(jobs[0])
    check_size(design)
    _check_axis_names(design, plan.axes)
    valueless = _check_exact(jobs, design.exact_gamma) if exact else set()
    return Experiment(design, plan.problem, options, trainings, valueless)


def _plan(
    algorithms: Any,
    env: Any,
    env_options: Mapping[str, Any],
    params: Any,
    grid: Any,
    exact: bool,
    options: Mapping[str, Any],
) -> _Plan:
    """The first problem tells how to read the rest of the request. The others are made once that is found sound."""
    params, problem_params = problem_settings(params)
    grid, problem_grid = problem_settings(grid)
    problem_axes = {
        PROBLEM_PREFIX + name: _axis(PROBLEM_PREFIX + name, values) for name, values in problem_grid.items()
    }
    given = [*env_options, *problem_params, *problem_grid]
    _refuse_twice([PROBLEM_PREFIX + name for name in given if given.count(name) > 1])
    _check_cells(1, problem_axes)
    made = _problems(env, {**env_options, **problem_params}, problem_axes, options.get("seed", 0))
    place, problem = next(made)

    entrants = Entrants(algorithms, problem)
    if not problem.seats:
        refuse_players(problem, params, options.get("q0"))
    elif exact:
        raise InputError(f"{problem.name} is a game, which has no exact values: see each player's greedy_reward")
    fixed, grid = entrants.settings("params", params), entrants.settings("grid", grid)
    if name := next(entrants.inputs_among(grid), None):
        raise InputError(f"a grid cannot vary the input {name}: scale it by a parameter, or sweep each array alone")
    axes = {name: _axis(name, values) for name, values in grid.items()}
    _refuse_twice([name for name in axes if name in fixed])
    _check_cells(len(entrants.lineups) * (len(problem.seats) or 1), axes | problem_axes)
    return _Plan(entrants, fixed, axes, problem_axes, {place: problem, **dict(made)})


def _trainings(
    plan: _Plan, lineup: tuple[str, ...], options: Mapping[str, Any]
) -> Iterator[tuple[dict[str, Value], AnyJob]]:
    """Each setting of those axes that an algorithm has, and its job there."""
    specs = [plan.entrants.specs[name] for name in lineup]
    keys = [keys_for(player, spec, plan.fixed | plan.learner_axes) for player, spec in enumerate(specs)]
    axes = {key: values for key, values in plan.learner_axes.items() if any(key in own.values() for own in keys)}
    inputs: list[Mapping[str, Any]] = [{} for _ in lineup]  # each learner's, so that a file is read only once
    for values, place in itertools.product(itertools.product(*axes.values()), plan.problems):
        settings = dict(zip(axes, values, strict=True))
        given = plan.fixed | settings
        params = [
            {name: given[key] for name, key in own.items()} | dict(read) for own, read in zip(keys, inputs, strict=True)
        ]
        training = job_for(specs, plan.problems[place], params, options)
        inputs = [job.configured.inputs for job in jobs_of(training)]
        yield settings | dict(zip(plan.problem_axes, place, strict=True)), training


def _design(
    plan: _Plan,
    cells: list[Cell],
    jobs: list[Job],
    runs: int,
    scalar_records: list[str],
    q0: Any,
    summary: bool,
    exact: bool,
) -> Design:
    problem, first = plan.problem, jobs[0]
    seats = [seat for each in plan.problems.values() for seat in each.seats or [each]]
    outline = digest(*(each.outline for each in plan.problems.values())) if plan.problem_axes else problem.outline
    is_one_table = isinstance(problem, MDP) and not plan.problem_axes  # which is saved, masks and all
    return Design(
        specs={name: spec.source for name, spec in plan.entrants.specs.items()},
        problem=ProblemRecord(problem.name, outline, problem.n_states, problem.n_actions, problem.live),
        seed=first.seed,
        runs=runs,
        episodes=first.episodes,
        steps=first.steps,
        bin_width=first.budget.bin_width,
        max_episode_steps=first.time_limit,
        q0=_initial_values(jobs, q0),
        summary=bool(summary),
        exact=bool(exact),
        grid=plan.axes | ({PLAYER: list(range(len(problem.seats)))} if problem.seats else {}),
        cells=cells,
        device=first.device,
        exact_gamma=_largest_gamma(jobs) if exact else None,
        masks=not is_one_table and any(seat.legal is None or not seat.legal.all() for seat in seats),
        one_table=is_one_table or problem.live,
        every=first.every,
        records=scalar_records or None,
        until_stable=first.until_stable,
        states=problem.coding.record if problem.coding else None,
        seats=[[seat.n_states, seat.n_actions] for seat in problem.seats] or None,
        profit_gain=problem.profit_range is not None,
    )


def _check_axes_matter(plan: _Plan, cells: list[Cell], jobs: list[Job]) -> None:
    used: set[str] = set()
    for cell, job in zip(cells, jobs, strict=True):
        keys = keys_for(job.player, plan.entrants.specs[cell.spec_name], plan.fixed | plan.learner_axes)
        used |= {key for name, key in keys.items() if name in job.algorithm.parameters_read}
    for name in plan.learner_axes:
        if name not in used:
            raise InputError(f"the other settings leave nothing that uses {name}, so varying it would change nothing")


def _check_bins(job: Job) -> None:
    if job.bins and job.bins < min(FINAL_PART, job.budget.total):
        raise InputError(f"a sweep needs at least {FINAL_PART} bins, as its final score is that of their last tenth")


def _check_axis_names(design: Design, axes: Axes) -> None:
    taken = {"algorithm", "run", "cell", *design.sizes, *design.measures} | ({PLAYER} if design.seats else set())
    for name in axes:
        if name in taken:
            raise InputError(f"results have a '{name}' of their own, so rename that parameter in the spec to vary it")


def _refuse_twice(names: list[str]) -> None:
    if names:
        raise InputError(
            f"{names[0]} is both set to one value and varied in the grid, or set twice: leave out one of them"
        )


def _check_cells(learners: int, axes: Mapping[str, list[Value]]) -> None:
    if (size := learners * math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise InputError(f"the grid has {size:,} settings, past the limit of {MAX_CELLS:,}")


def _cells(
    algorithm: str, lineup: tuple[str, ...], settings: dict[str, Value], training: AnyJob, runs: int
) -> Iterator[Cell]:
    shard_runs = min(runs_per_shard(job, runs) for job in jobs_of(training))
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
) -> Iterator[tuple[Place, AnyProblem]]:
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
