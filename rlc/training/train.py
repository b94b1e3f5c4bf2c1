"""`rlc.train`: many independent runs, spread over threads."""

import os
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

import numpy as np

from rlc.mdp import Players, resolve
from rlc.mdp.options import problem_settings
from rlc.project import Params, SpecSource
from rlc.support.progress import Progress, ProgressOption, reporting
from rlc.support.validators import whole
from rlc.training.cpu import CpuTrainer
from rlc.training.divergence import DivergenceWarning
from rlc.training.division import ceil_div, equal_part
from rlc.training.games.job import GameJob, make_game_job
from rlc.training.games.result import GameResult
from rlc.training.games.settings import refuse_players
from rlc.training.job import Job, check_runs, make_job
from rlc.training.live.trainer import LiveTrainer
from rlc.training.per_run import refuse_decays, split_params
from rlc.training.result import Result
from rlc.training.workers import run_workers

MAX_THREADS = 4096
Filled = TypeVar("Filled", Result, GameResult, contravariant=True)

if TYPE_CHECKING:

    class EitherResult(Result, GameResult):  # type: ignore[misc]
        """A Result or a GameResult. A string may name a game, so a type checker must allow the uses of both."""

else:
    EitherResult = Result | GameResult


class Trainer(Protocol[Filled]):
    """Carries out a job's runs, on one kind of device or environment. How it does so changes no result."""

    batch_runs: int  # the most that one call takes

    def run(self, result: Filled, runs: slice) -> Iterator[float]:
        """Train some of the result's runs in short chunks. After each, yield how many runs' worth is done."""


def train(
    algorithm: SpecSource | Players,
    mdp: Any,
    *,
    runs: int | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    params: Params | Players | Sequence[Params] | None = None,
    max_episode_steps: int | None = None,
    q0: Any = None,
    progress: ProgressOption = None,
    device: str = "cpu",
    bins: int | None = None,
    record: Iterable[str] | None = None,
    every: int | None = None,
    until_stable: int | None = None,
    choices: bool = False,
) -> EitherResult:
    """Train `runs` learners for a number of `episodes` or `steps` each, on all cores unless `threads` is given.

    `mdp` is an MDP, a Simulator, a built-in problem's name, a Gymnasium id or environment, a path to a map or table,
    or Phases of those. There is one run by default or, for a list of problems, one for each.
    Run i depends on the seed and on i, and never on the number of runs or threads.
    `device="cuda"` trains on an NVIDIA GPU. `bins` is the most points that a learning curve may have.
    `record` names what to measure after each `every` episodes or steps: q_error, rms_error, policy_value, regret,
    optimal_action, q, or a table of the spec. `until_stable` ends a run once its greedy policy has held so many steps.
    A parameter may be an array with a number for each run. `choices=True` keeps every step, as `result.choices`.
    A long call shows a bar, unless `progress` is False or a function, which is then given the fraction done.

    It returns a Result or, for a Game, a GameResult. There `algorithm`, `params` and `q0` are for all players alike,
    or else `Players` of them, and a name such as "player0.alpha" is a parameter of one player.
    """
    settings, options = problem_settings(params)
    problem = resolve(mdp, **options)
    request: dict[str, Any] = {"episodes": episodes, "steps": steps, "seed": seed, "q0": q0, "device": device}
    request |= {"max_episode_steps": max_episode_steps, "bins": bins, "record": record, "every": every}
    request |= {"until_stable": until_stable, "choices": choices}
    if problem.seats:
        game = make_game_job(algorithm, problem, params=settings, takes_per_run=True, **request)
        refuse_decays(game.per_run if runs is None else {}, episodes or steps)
        with reporting(progress, "Training") as report:
            played = run_game(game, check_runs(problem, runs, game.per_run), threads=threads, progress=report)
        for player, own in enumerate(played.players):
            _warn_if_diverged(own, f"{own.job.algorithm.name} (player {player})")
        return cast(EitherResult, played)
    refuse_players(problem, algorithm, params, q0)
    assert not isinstance(algorithm, Players)
    settings, per_run = split_params(algorithm, settings)
    job = make_job(algorithm, problem, params=settings, per_run=per_run, **request)
    refuse_decays(per_run if runs is None else {}, episodes or steps)
    with reporting(progress, "Training") as report:
        result = run_job(job, check_runs(job.env, runs, per_run), threads=threads, progress=report)
    _warn_if_diverged(result, job.algorithm.name)
    return cast(EitherResult, result)


def _warn_if_diverged(result: Result, who: str) -> None:
    if diverged := result.diverged.sum():
        message = f"{diverged} of {len(result.q)} runs of {who} diverged: their curves are NaN (see .diverged)"
        if np.isfinite(result.q[result.diverged]).all() and result.job.algorithm.estimates_return:
            message += ". If such large values only rank the actions, write `value: ..., preferences`"
        warnings.warn(message, DivergenceWarning, stacklevel=3)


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
    threads, share = _shares(runs, threads)
    result = Result.blank(job, runs, first_run, into)
    result.retrain = run_job
    trainer: Trainer[Result]
    if job.device == "cuda":
        from rlc.training.cuda import CudaTrainer

        trainer, threads, share = CudaTrainer(job, result.numbers, helpers=threads), 1, runs
    elif job.env.live:
        trainer, threads = LiveTrainer(job), 1  # Python holds the interpreter lock throughout
    else:
        trainer = CpuTrainer(job, result.numbers, share)
    _spread(trainer, result, share, threads, progress)
    return result


def run_game(
    job: GameJob, runs: int, first_run: int = 0, threads: int | None = None, progress: Progress | None = None
) -> GameResult:
    """As `run_job`."""
    threads, share = _shares(runs, threads)
    result = GameResult.blank(job, runs, first_run)
    for own in result.players:
        own.retrain = partial(_run_for_player, job)
    if job.env.live:
        _spread(LiveTrainer(job), result, share, 1, progress)
    else:
        from rlc.training.games.cpu import GameTrainer

        _spread(GameTrainer(job, result.numbers, share), result, share, threads, progress)
    return result


def _run_for_player(game: GameJob, job: Job, runs: int, first_run: int) -> Result:
    return run_game(game, runs, first_run).players[job.player]


def _shares(runs: int, threads: int | None) -> tuple[int, int]:
    """The number of threads, and the runs of each."""
    threads = min(runs, available_threads() if threads is None else whole("threads", threads, 1, MAX_THREADS))
    return threads, ceil_div(runs, threads)


def _spread(trainer: Trainer[Filled], result: Filled, share: int, threads: int, progress: Progress | None) -> None:
    runs = len(result.numbers)
    size = equal_part(share, trainer.batch_runs)  # equal batches, and as many for each thread
    waiting = iter([slice(first, min(first + size, runs)) for first in range(0, runs, size)])
    stop, done = threading.Event(), [0.0] * threads

    def report() -> None:
        if progress:
            progress(sum(done) / runs)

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
