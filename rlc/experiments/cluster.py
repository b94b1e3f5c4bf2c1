"""Shards on a Dask cluster. Workers are sent spec text and the problem, and compile for themselves."""

import itertools
import logging
import math
import pickle
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, NamedTuple

from rlc.experiments import shipping
from rlc.experiments.design import Design, Kept, Shard
from rlc.experiments.experiment import Experiment
from rlc.experiments.measures import Outcome, train_shard
from rlc.experiments.threads import Deliver, Report
from rlc.mdp import Problem
from rlc.mdp.options import PROBLEM_PREFIX
from rlc.support.diagnostics import InputError, RlcError
from rlc.support.progress import Progress
from rlc.training.workers import run_workers
from rlc.version import __version__

MAX_SUBMITTED = 2048  # shards that the scheduler holds at once
WAITING_BYTES = 4 * 2**30  # of the tables in those shards' summaries, which may all wait for an earlier one


class Shared(NamedTuple):
    """What all the shards of an experiment need."""

    problems: list[Problem | shipping.Parcel]  # training i has problem i, counted round
    options: dict[str, Any]  # of `make_job`
    kept: Kept


@contextmanager
def connected(executor: Any) -> Iterator[Any]:
    """The caller's Dask client, or one of our own for a scheduler's address."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('a cluster needs Dask: in a clone of rlc, run pip install ".[dask]"') from None

    if isinstance(executor, Client):
        if executor.status != "running":
            raise InputError(f"the Dask client is {executor.status}")
        yield executor
        return
    if not isinstance(executor, str):
        raise InputError(f"executor must be a Dask Client or a scheduler's address, not {type(executor).__name__}")
    try:
        client = Client(executor, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {executor}: {error}") from None
    with client:
        yield client


def run_on_cluster(
    experiment: Experiment, shards: Iterator[Shard], threads: int, deliver: Deliver, report: Report, client: Any
) -> None:
    from distributed import KilledWorker, as_completed

    design, submitted, finishing = experiment.design, {}, as_completed(loop=client.loop)
    if not client.nthreads():
        logging.getLogger("rlc").warning("The Dask cluster has no workers yet: waiting for one.")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Dask advises scattering a large problem
        # A task, unlike scattered data, is made again when the worker that holds it dies.
        shared = client.submit(unpack, _packed(experiment), __version__, pure=False)

    def submit(count: int) -> None:
        for shard in itertools.islice(shards, count):
            future = client.submit(
                work, shared, shipping.request_of(experiment, shard.cell), shard, threads, pure=False
            )
            submitted[future] = shard
            finishing.add(future)

    try:
        submit(_most_submitted(design))
        for future in finishing:
            deliver(submitted.pop(future), future.result())
            future.release()
            report(0.0)
            submit(1)
    except KilledWorker as error:
        raise RlcError(f"one shard keeps killing its worker, perhaps for lack of memory: {error}") from None
    except CancelledError as error:
        raise RlcError(f"the Dask scheduler has gone, or has cancelled the work: {error}") from None
    finally:
        if client.status == "running":
            client.cancel([*submitted, shared])


def _most_submitted(design: Design) -> int:
    largest = max(8 * cell.table_entries for cell in design.cells) if design.summary else 0
    return max(1, min(MAX_SUBMITTED, WAITING_BYTES // max(1, largest)))


def _packed(experiment: Experiment) -> bytes:
    """As bytes, because a task that cannot be unpickled would take its worker down."""
    design = experiment.design
    count = math.prod(len(values) for name, values in design.grid.items() if name.startswith(PROBLEM_PREFIX))
    problems = [shipping.packed(experiment), *(job.env for job in experiment.trainings[1:count])]
    return pickle.dumps(Shared(problems, experiment.options, design.kept))


def unpack(packed: bytes, version: str) -> Shared:
    if version != __version__:
        raise InputError(f"a worker has rlc {__version__}, but the client has {version}: install the same on both")
    return pickle.loads(packed)


def work(shared: Shared, request: shipping.Request, shard: Shard, threads: int) -> list[Outcome]:
    problem = shipping.unpacked(shared.problems[shard.cell // len(request.learners) % len(shared.problems)])
    job = request.job(problem, shared.options)
    return _while_wanted(lambda progress: train_shard(job, shard, shared.kept, threads, progress))


def _while_wanted(train: Callable[[Progress], list[Outcome]]) -> list[Outcome]:
    """Dask lets a cancelled task run on, so this one watches its own state. That also tells when the client dies."""
    from distributed import Reschedule, get_worker

    worker, stop, outcomes = get_worker(), threading.Event(), list[list[Outcome]]()
    task = worker.state.tasks[worker.get_current_task()]

    def progress(_: float) -> None:
        if stop.is_set():
            raise CancelledError

    def watch() -> None:
        if task.state == "cancelled" and not outcomes:
            raise Reschedule  # not an error, as Dask also cancels a task for a moment when another worker dies

    run_workers(1, lambda _: outcomes.append(train(progress)), watch, stop)
    return outcomes[0]
