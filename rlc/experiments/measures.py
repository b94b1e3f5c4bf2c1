"""Training one shard, and what is kept of it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from rlc.experiments.design import Kept, Shard
from rlc.experiments.own_tables import recorded_tables, tables_of
from rlc.experiments.statistics import Arrays, Summary, is_mean_only
from rlc.support.progress import Progress
from rlc.training.games.job import AnyJob, GameJob
from rlc.training.games.result import GameResult
from rlc.training.job import Job
from rlc.training.live.replay import whole_run
from rlc.training.result import Result
from rlc.training.train import run_game, run_job

Outcome = Arrays | Summary
FINAL_PART = 10  # `final` is the mean over the last tenth of a curve


def train_shard(
    job: AnyJob, shard: Shard, kept: Kept, threads: int, progress: Progress | None = None, into: Arrays | None = None
) -> list[Outcome]:
    """What is kept of each learner."""
    if isinstance(job, GameJob):
        played = run_game(job, shard.runs, shard.first_run, threads, progress)
        return [_outcome(own, kept, _of_player(played, own, kept)) for own in played.players]
    if kept.summary and job.device == "cuda" and not (job.every or job.until_stable):
        return [reduce(Summary.joined, _summaries_on_gpu(job, shard, kept, progress))]
    return [_outcome(run_job(job, shard.runs, shard.first_run, threads, progress, into), kept, {})]


def _of_player(played: GameResult, own: Result, kept: Kept) -> Arrays:
    padding = [(0, 0), *((0, most - size) for most, size in zip(kept.q_shape, own.q.shape[1:], strict=True))]
    measures = {"diverged": played.diverged, "greedy_reward": played.greedy_rewards[:, own.job.player]}
    measures |= {"profit_gain": played.profit_gain} if played.job.env.profit_range else {}
    measures |= {"legal": np.pad(_masks(own), padding)} if kept.masks else {}
    return measures | {"q": np.pad(own.q, padding, constant_values=np.nan)}


def _outcome(result: Result, kept: Kept, further: Arrays) -> Outcome:
    measures = whole_run(result, slice(None)) | scores(result) | _optional_measures(result, kept) | further
    if not kept.summary:
        return measures
    first = whole_run(result, 0) if result.job.env.live and result.first_run == 0 else {}
    summary = Summary.of(measures, result.first_run if kept.pairs_runs else None)
    return replace(summary, first={name: array.copy() for name, array in first.items()})


def _summaries_on_gpu(job: Job, shard: Shard, kept: Kept, progress: Progress | None) -> Iterator[Summary]:
    from rlc.training.cuda_summary import reduced_batches

    for batch in reduced_batches(job, shard.runs, shard.first_run, _late(job), kept.exact_gamma is not None, progress):
        numbers = _numbers(batch.result, batch.totals, batch.late_totals)
        first_run = batch.result.first_run if kept.pairs_runs else None
        summary = Summary.of(numbers | _optional_measures(batch.result, kept), first_run)
        for name, (sums, squares) in _arrays(job, **batch.moments).items():
            summary.sums[name] = sums
            if not is_mean_only(name):
                summary.squares[name] = job.budget.per_episode(squares)  # once more, as they are squares
        yield summary


def _optional_measures(result: Result, kept: Kept) -> Arrays:
    measures = {} if kept.exact_gamma is None else exact_measures(result, kept.exact_gamma)
    if kept.masks:
        measures["legal"] = _masks(result)
    for table in tables_of(result.job):
        if table.name in kept.tables and not table.is_q:
            measures[table.measure] = result.measures[table.measure].reshape(len(result.diverged), *table.shape)
    if result.job.until_stable:
        measures |= {"stable": result.stable} | ({} if kept.summary else {"final_state": result.final_state})
    return measures | _records(result, kept)


def _masks(result: Result) -> np.ndarray:
    env = result.job.env
    legal = next(masks for masks in (result.legal, env.legal, True) if masks is not None)
    return np.broadcast_to(legal, (len(result.diverged), env.n_states, env.n_actions))


def _records(result: Result, kept: Kept) -> Arrays:
    """NaN for those that the algorithm lacks."""
    tables = recorded_tables(result.job)
    numbers = {name: values for name, values in result.records.items() if name not in tables}
    lacking = np.full((len(result.diverged), len(result.record_times) if kept.records else 0), np.nan)
    found = {measure: numbers.get(name, lacking) for name, measure in kept.records.items()}
    return found | {table.measure: result.records[name] for name, table in tables.items()}


def _late(job: Job) -> int:
    """The point at which the last tenth of a curve begins."""
    return job.budget.points - max(1, job.budget.points // FINAL_PART)


def scores(result: Result) -> Arrays:
    """The measures that are one number for each run."""
    curves = result.curves
    late = _own_late_parts(result) if result.job.until_stable else (curves[:, _late(result.job) :].sum(axis=1),)
    with np.errstate(invalid="ignore"):  # a run may stop in its first episode
        return _numbers(result, curves.sum(axis=1), *late)


def _own_late_parts(result: Result) -> tuple[np.ndarray, np.ndarray]:
    """Each run's total in its last tenth, and the length of that. A bin of steps may outlast a whole stable run."""
    budget, quiet_steps = result.job.budget, result.job.until_stable or 0
    tenth_begins = result.done * (FINAL_PART - 1) // (FINAL_PART * budget.per_point)
    # So a run that is counted in steps and became stable has as its late part the steps since its last change.
    since_change = result.stable & bool(budget.steps)
    changed_in = (result.steps - quiet_steps - 1) // budget.per_point
    first_point = np.where(since_change, changed_in, tenth_begins)
    totals = result.curves.sum(axis=1, where=np.arange(budget.points) >= first_point[:, None])
    before_change = result.measures["last_change"][:, 0] * since_change  # earned in the bin of that change
    lengths = np.where(since_change, quiet_steps, result.done - tenth_begins * budget.per_point)
    return totals - before_change, lengths


def _arrays(job: Job, curves: np.ndarray, lengths: np.ndarray, q: np.ndarray) -> Arrays:
    if not job.episodes:
        return {"rewards": curves, "q": q}
    return {"returns": job.budget.per_episode(curves), "lengths": job.budget.per_episode(lengths), "q": q}


def _numbers(
    result: Result, totals: np.ndarray, late_totals: np.ndarray, late_lengths: np.ndarray | None = None
) -> Arrays:
    usual = result.job.budget.total - _late(result.job) * result.job.budget.per_point
    return {
        "score": totals / result.done,
        "final": late_totals / (usual if late_lengths is None else late_lengths),
        "steps": result.steps,
        "episodes": result.episodes,
        "diverged": result.diverged,
    }


def exact_measures(result: Result, gamma: float | None) -> Arrays:
    return {"policy_value": result.policy_values(gamma), "q_error": result.q_error(gamma)}
