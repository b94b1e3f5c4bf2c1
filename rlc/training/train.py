"""`rlc.train`: many independent runs, spread over threads."""

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from rlc.mdp import resolve
from rlc.project import Params, SpecSource
from rlc.support.validators import whole
from rlc.training.cpu import CpuTrainer
from rlc.training.divergence import DivergenceWarning
from rlc.training.job import Job, check_runs, make_job, problem_settings
from rlc.training.live.trainer import LiveTrainer
from rlc.training.per_run import split_params
from rlc.training.result import Result
from rlc.training.workers import run_workers

Progress = Callable[[float], None]  # is given the fraction that is done
MAX_THREADS = 4096


class Trainer(Protocol):
    """Carries out a job's runs, on one kind of device or environment. How it does so changes no result."""

    batch_runs: int  # the most that one call takes

    def run(self, result: Result, runs: slice) -> Iterator[float]:
        """Train some of the result's runs in short chunks. After each, yield how many runs' worth is done."""


def train(
    algorithm: SpecSource,
    mdp: Any,
    *,
    runs: int | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    params: Params | None = None,
    max_episode_steps: int | None = None,
    q0: Any = None,
    progress: Progress | None = None,
    device: str = "cpu",
    bins: int | None = None,
    record: Iterable[str] | None = None,
    every: int | None = None,
    until_stable: int | None = None,
    choices: bool = False,
) -> Result:
    """Train `runs` learners for a number of `episodes` or `steps` each, on all cores unless `threads` is given.

    `mdp` is an MDP, a Simulator, a built-in problem's name, a Gymnasium id or environment, a path to a map or table,
    or Phases of those. There is one run by default or, for a list of problems, one for each.
    Run i depends on the seed and on i, and never on the number of runs or threads.
    `device="cuda"` trains on an NVIDIA GPU. `bins` is the most points that a learning curve may have.
    `record` names what to measure after each `every` episodes or steps: q_error, rms_error, policy_value, regret,
    optimal_action, q, or a table of the spec. `until_stable` ends a run once its greedy policy has held so many steps.
    A parameter may be an array with a number for each run. `choices=True` keeps every step, as `result.choices`.
    """
    params, options = problem_settings(params)
    params, per_run = split_params(algorithm, params)
    job = make_job(
        algorithm,
        resolve(mdp, **options),
        episodes=episodes,
        steps=steps,
        seed=seed,
        params=params,
        max_episode_steps=max_episode_steps,
        q0=q0,
        device=device,
        bins=bins,
        record=record,
        every=every,
        until_stable=until_stable,
        per_run=per_run,
        choices=choices,
    )
    runs = check_runs(job.env, runs, per_run)
    result = run_job(job, runs, threads=threads, progress=progress)
    if diverged := result.diverged.sum():
        message = f"{diverged} of {runs} runs of {job.algorithm.name} diverged: their curves are NaN (see .diverged)"
        if np.isfinite(result.q[result.diverged]).all() and job.algorithm.estimates_return:
            message += ". If such large values only rank the actions, write `value: ..., preferences`"
        warnings.warn(message, DivergenceWarning, stacklevel=2)
    return result


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_job(
    job: Job,
    runs: int,
    first_run: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    into: Mapping[str, np.ndarray] | None = None,
) -> Result:
    """Runs `first_run` onwards of a job. An exception from `progress` stops them."""
    threads = min(runs, available_threads() if threads is None else whole("threads", threads, 1, MAX_THREADS))
    result = Result.blank(job, runs, first_run, into)
    result.retrain = run_job
    share = -(-runs // threads)
    trainer: Trainer
    if job.device == "cuda":
        from rlc.training.cuda import CudaTrainer

        trainer, threads, share = CudaTrainer(job, result.numbers, helpers=threads), 1, runs
    elif job.env.live:
        trainer, threads = LiveTrainer(job), 1  # Python holds the interpreter lock throughout
    else:
        trainer = CpuTrainer(job, result.numbers, share)
    size = -(-share // -(-share // trainer.batch_runs))  # equal batches, and as many for each thread
    batches = [slice(first, min(first + size, runs)) for first in range(0, runs, size)]
    _spread(trainer, result, batches, threads, progress)
    return result


def _spread(trainer: Trainer, result: Result, batches: list[slice], threads: int, progress: Progress | None) -> None:
    waiting, stop, done = iter(batches), threading.Event(), [0.0] * threads

    def report() -> None:
        if progress:
            progress(sum(done) / len(result.q))

    def work(thread: int) -> None:
        for batch in waiting:
            before = done[thread]
            for runs_done in trainer.run(result, batch):
                done[thread] = before + runs_done
                if stop.is_set():
                    return
                if threads == 1:
                    report()

    if threads == 1:
        work(0)
    else:
        run_workers(threads, work, report, stop)
