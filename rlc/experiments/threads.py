"""Shards on this machine's threads."""

import itertools
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError

from rlc.experiments.design import Shard
from rlc.experiments.experiment import Experiment
from rlc.experiments.gathering import GatheredRuns
from rlc.experiments.measures import Outcome, train_shard
from rlc.training.workers import run_workers

Deliver = Callable[[Shard, list[Outcome]], None]  # is given one for each player
Report = Callable[[float], None]  # is given the runs' worth of work that is under way
_RUNS_PER_THREAD = 4  # fewer overlap poorly


def run_on_threads(
    experiment: Experiment, gathered: GatheredRuns, threads: int, deliver: Deliver, report: Report
) -> None:
    """Workers train, summarise and save. The calling thread only reports, so Ctrl-C always finds it free."""
    design, shards = experiment.design, gathered.missing()
    if not experiment.env.threads_help:
        threads = 1
    ahead = deque(itertools.islice(shards, threads + 1))
    workers, lock, stop = min(threads, len(ahead)), threading.Lock(), threading.Event()
    few, under_way = len(ahead) <= threads, [0.0] * workers

    def take() -> tuple[Shard, int] | None:
        """The next shard and its threads. The last ones are split, so that no core waits at the end."""
        with lock:
            if not ahead or stop.is_set():
                return None
            shard = ahead.popleft()
            ahead.extend(itertools.islice(shards, 1))
            if len(ahead) >= threads:
                return shard, 1
        share = min(threads, -(-2 * threads // workers))
        return shard, share if few and shard.runs < threads else max(1, min(share, shard.runs // _RUNS_PER_THREAD))

    def train(worker: int, shard: Shard, share: int) -> list[Outcome]:
        def progress(fraction: float) -> None:
            under_way[worker] = fraction * shard.runs * design.players
            if stop.is_set():
                raise CancelledError

        share = threads if workers == 1 else share
        job, into = experiment.training(shard.cell), gathered.places(shard)
        return train_shard(job, shard, design.kept, share, progress, into)

    def work(worker: int) -> None:
        while task := take():
            outcomes = train(worker, *task)
            under_way[worker] = 0.0
            deliver(task[0], outcomes)

    run_workers(workers, work, lambda: report(sum(under_way)), stop)
