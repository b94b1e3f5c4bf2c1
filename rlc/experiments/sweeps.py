"""`rlc.sweep`: algorithms x parameters x runs, on threads or a cluster, saved as it goes."""

import logging
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rlc.experiments.datasets import to_dataset
from rlc.experiments.design import Shard, Value
from rlc.experiments.experiment import Experiment, make_experiment
from rlc.experiments.gathering import GatheredRuns
from rlc.experiments.measures import Outcome
from rlc.experiments.memory import check_size
from rlc.experiments.own_tables import with_tables
from rlc.experiments.threads import run_on_threads
from rlc.mdp import Players
from rlc.project import Params, SpecSource
from rlc.support.paths import FilePath
from rlc.support.progress import Progress, ProgressOption, reporting
from rlc.support.validators import whole
from rlc.training.divergence import DivergenceWarning
from rlc.training.train import MAX_THREADS, available_threads

if TYPE_CHECKING:
    import xarray


def sweep(
    algorithms: SpecSource | Players | Iterable[Any],
    mdp: Any,
    grid: Mapping[str, Iterable[Value]] | None = None,
    runs: int | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    params: Params | Players | Sequence[Params] | None = None,
    executor: Any = None,
    out: FilePath | None = None,
    *,
    summary: bool = False,
    threads: int | None = None,
    max_episode_steps: int | None = None,
    q0: Any = None,
    exact: bool = False,
    progress: ProgressOption = None,
    device: str = "cpu",
    bins: int | None = None,
    record: Iterable[str] | None = None,
    every: int | None = None,
    until_stable: int | None = None,
) -> "xarray.Dataset":
    """Train each algorithm at each point of `grid`. Run i is run i of `rlc.train` with the same seed.

    An algorithm takes those of `grid` and `params` that it has, and its results repeat along the others.
    A name such as "env.demand" is a parameter or an option of the problem.
    In a game, an algorithm is one spec for all players or `Players` of specs, "player0.alpha" is a parameter of one
    player, and the results have the dimension `player`.
    `executor` is a Dask client or a scheduler's address. `out` is a folder to save in, and to resume from.
    `summary` keeps statistics in place of runs. `exact` adds each policy's exact value and the error against Q*.
    `record`, `every`, `until_stable` and `progress` are as in `train`. An algorithm has NaN for a record that it lacks.
    `device="cuda"` trains on an NVIDIA GPU: this machine's or, with an executor, each worker's.
    """
    experiment = make_experiment(
        algorithms,
        mdp,
        grid=grid,
        params=params,
        runs=runs,
        summary=summary,
        exact=exact,
        episodes=episodes,
        steps=steps,
        seed=seed,
        max_episode_steps=max_episode_steps,
        q0=q0,
        device=device,
        bins=bins,
        record=record,
        every=every,
        until_stable=until_stable,
    )
    with reporting(progress, "Training") as report:
        gathered = carry_out(experiment, threads, executor, out, report, keep_tables=True)
    return _reported(gathered)


def open_results(path: FilePath, partial: bool = False) -> "xarray.Dataset":
    """The Dataset of an experiment that was saved in the folder `path`.

    With `partial`, it may be unfinished or damaged: the runs that are missing are NaN, and a warning counts them.
    """
    from rlc.experiments.store import open_store

    return _reported(open_store(path).gather(partial))


def carry_out(
    experiment: Experiment,
    threads: int | None = None,
    executor: Any = None,
    out: FilePath | None = None,
    progress: Progress | None = None,
    origin: Mapping[str, Any] | None = None,
    keep_tables: bool = False,
) -> GatheredRuns:
    """`threads` are those of this machine or, with an executor, of each task. `origin` is saved as a note.

    The specs' own tables are kept if there is an `out` to save them in, or with `keep_tables`.
    """
    if keep_tables or out is not None:
        experiment = _keeping_tables(experiment, out)
    threads = None if threads is None else whole("threads", threads, 1, MAX_THREADS)
    gathered, store, client, reached = GatheredRuns(experiment.design), None, None, 0.0

    def deliver(first: Shard, outcomes: list[Outcome]) -> None:
        for player, outcome in enumerate(outcomes):
            if not gathered.has(shard := replace(first, cell=first.cell + player)):
                gathered.add(shard, outcome)
                if store:
                    store.save(gathered, shard, outcome)

    def report(under_way: float) -> None:
        nonlocal reached
        reached = min(1.0, max(reached, (gathered.runs_done + under_way) / gathered.runs_wanted))
        if progress:
            progress(reached)

    with ExitStack() as stack:
        if executor is not None:
            from rlc.experiments import cluster

            client = stack.enter_context(cluster.connected(executor))
        elif experiment.design.device == "cuda":
            from rlc.backends.cuda import driver as cuda_driver

            cuda_driver.find_gpu()  # before a folder is begun
        if out is not None:
            from rlc.experiments.store import resumed

            store = stack.enter_context(resumed(out, experiment, gathered, origin or {}))
        report(0.0)
        if client:
            cluster.run_on_cluster(experiment, gathered.missing(), threads or 1, deliver, report, client)
        else:
            run_on_threads(experiment, gathered, threads or available_threads(), deliver, report)
    return gathered


def _keeping_tables(experiment: Experiment, out: FilePath | None) -> Experiment:
    design = with_tables(experiment.design, experiment.jobs)
    if design is experiment.design:
        return experiment
    if out is not None:
        from rlc.experiments.store import is_begun

        if is_begun(out, experiment.design):
            logging.getLogger("rlc").warning(f"{out} was begun without the specs' own tables: a new folder keeps them.")
            return experiment
    check_size(design)
    return replace(experiment, design=design)


def _reported(gathered: GatheredRuns) -> "xarray.Dataset":
    design = gathered.design
    counts = zip(design.cells, gathered.diverged, strict=True)
    lost = [f"{count} of {design.runs} of {cell.label}" for cell, count in counts if count]
    if lost:
        fate = "their curves are NaN, which xarray's means skip (see .diverged)"
        if design.summary:
            fate = "statistics leave them out (see .diverged_runs)"
        more = f"; and more in {len(lost) - 5} other settings" if len(lost) > 5 else ""
        warnings.warn(f"runs diverged, and {fate}: {'; '.join(lost[:5])}{more}", DivergenceWarning, stacklevel=3)
    return to_dataset(gathered)
