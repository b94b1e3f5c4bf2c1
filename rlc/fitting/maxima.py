"""A model's fit to each subject alone: by maximum likelihood or, with priors, the mode of the posterior."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np

from rlc.fitting.models import Model
from rlc.fitting.priors import log_density
from rlc.fitting.ranges import Ranges, spread_starts
from rlc.fitting.search import climb, curvatures, variances
from rlc.support.progress import Progress
from rlc.training.workers import run_workers

T = TypeVar("T")
_BATCH = 512  # subjects that are searched together


@dataclass(frozen=True)
class Fits:
    """Each array is by subject, and then by free parameter. Its numbers are NaN where a fit has failed."""

    values: np.ndarray
    errors: np.ndarray
    on_bound: np.ndarray
    agreed: np.ndarray
    log_likelihood: np.ndarray
    failures: list[str]  # empty where there is none
    log_posterior: np.ndarray | None = None
    group: dict[str, np.ndarray] = field(default_factory=dict)  # of a hierarchical fit, by free parameter
    evidence: np.ndarray | None = None  # and the logarithm of the probability of each subject's choices under that


def in_batches(
    work: Callable[[np.ndarray, Progress | None], T], subjects: np.ndarray, threads: int, progress: Progress | None
) -> list[T]:
    """In order. No result depends on how the subjects are split. Only the calling thread reports to `progress`."""
    count = min(len(subjects), max(threads, -(-len(subjects) // _BATCH)))
    batches, done = np.array_split(subjects, max(count, 1)), dict[int, T]()
    waiting, fractions, workers = iter(enumerate(batches)), [0.0] * len(batches), min(threads, count)

    def report() -> None:
        if progress:
            progress(sum(fractions) / len(fractions))

    def note(place: int, fraction: float) -> None:
        fractions[place] = max(fractions[place], float(fraction))
        if workers <= 1:
            report()

    def take(_: int) -> None:
        for place, batch in waiting:
            done[place] = work(batch, partial(note, place) if progress else None)
            note(place, 1.0)

    if workers > 1:
        run_workers(workers, take, report, threading.Event())
    else:
        take(0)
    return [done[place] for place in range(len(batches))]


def fit_each(model: Model, starts: int, seed: int, uses_priors: bool, threads: int, progress: Progress | None) -> Fits:
    ranges, has_priors = Ranges(model.free), uses_priors and any(p.prior for p in model.free)
    first_places = spread_starts(starts if model.free else 1, len(model.free), seed)

    def score(subjects: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, rises = ranges.at(places)
        scores = model.likelihood(subjects, values)
        density, slopes = log_density(model.free, values) if has_priors else (0.0, 0.0)
        return scores.totals + density, (scores.slopes + slopes) * rises

    def fit(subjects: np.ndarray, report: Progress | None) -> tuple[np.ndarray, ...]:
        with np.errstate(invalid="ignore", over="ignore"):
            peaks = climb(score, subjects, np.broadcast_to(first_places, (len(subjects), *first_places.shape)), report)
            (values, rises), on_bound = ranges.at(peaks.places[..., None]), ranges.on_bound(peaks.places)
            errors = np.sqrt(variances(curvatures(score, subjects, peaks.places), on_bound)) * rises[..., 0]
        return values[..., 0], errors, on_bound, peaks.agreed, peaks.scores

    parts = in_batches(fit, np.arange(len(model.trials.bounds) - 1), threads, progress)
    values, errors, on_bound, agreed, scores = map(np.concatenate, zip(*parts, strict=True))
    return judged(model, values, errors, on_bound, agreed, scores if has_priors else None)


def judged(
    model: Model,
    values: np.ndarray,
    errors: np.ndarray,
    on_bound: np.ndarray,
    agreed: np.ndarray,
    log_posterior: np.ndarray | None,
) -> Fits:
    """With the likelihood at the estimates, and without any numbers of a subject who has none."""
    scores = model.likelihood(np.arange(len(values)), values[..., None])
    totals, faults, sizes = scores.totals[:, 0], scores.faults[:, 0], np.diff(model.trials.bounds)
    failures = [""] * len(values)
    for subject in np.flatnonzero(has_failed := (sizes == 0) | (agreed == 0) | ~np.isfinite(totals)):
        if not sizes[subject]:
            failures[subject] = "every trial was missed"
        elif faults[subject]:
            failures[subject] = str(model.likelihood.fault(faults[subject]))
        elif totals[subject] == -np.inf:
            failures[subject] = "at every start, some choice has the probability 0"
        else:
            failures[subject] = "at every start, the likelihood or its slope is NaN or infinite"
    for array in (values, errors, totals, *([] if log_posterior is None else [log_posterior])):
        array[has_failed] = np.nan
    return Fits(values, errors, on_bound & ~has_failed[:, None], agreed * ~has_failed, totals, failures, log_posterior)
