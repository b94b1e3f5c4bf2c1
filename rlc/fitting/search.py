"""Each subject's best place in a box, from several starts; and how sharply the score falls away from it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rlc.backends.cache import runtime_kernels
from rlc.runtime.records import PACK, raise_if_interrupted
from rlc.support.progress import Progress

# For some subjects, and places (subjects, dimensions, points): the score at each, and its slopes.
Score = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
AGREEMENT = 0.01  # two starts have found the same if their scores are so close
_NUDGE = 1e-5


@dataclass(frozen=True)
class Peaks:
    """By subject. The score is -inf if no start had a finite one."""

    places: np.ndarray
    scores: np.ndarray
    agreed: np.ndarray


def climb(score: Score, subjects: np.ndarray, starts: np.ndarray, progress: Progress | None = None) -> Peaks:
    """`starts` is (subjects, starts, dimensions)."""
    kernels, (count, n_starts, n) = runtime_kernels("descent"), starts.shape
    layout, first = kernels.module, np.minimum(np.arange(PACK), n_starts - 1)
    memories, notes = np.zeros((count, PACK, n + 3, n)), np.zeros((count, PACK, 4))
    memories[:, :, layout.HERE], notes[:, :, layout.COST] = starts[:, first], np.inf
    notes[:, :, layout.START] = np.where(np.arange(PACK) < n_starts, first, -1)
    trials, active = np.ascontiguousarray(starts[:, first].swapaxes(1, 2)), np.arange(count)
    places, least = np.array(starts, order="C"), np.full((count, n_starts), np.inf)
    kept = {"memories": memories, "notes": notes, "places": places, "least": least, "work": np.zeros((n + 3, n))}
    kept["taken"] = np.full(count, min(PACK, n_starts))
    while len(active):
        raise_if_interrupted()
        scores, slopes = score(subjects[active], trials)
        now = {"active": active, "trials": trials, "costs": np.negative(scores, order="C")}
        going_on = kernels.bind("advance", kept | now | {"slopes": np.negative(slopes, order="C")})()
        active, trials = active[:going_on], trials[:going_on]
        if progress:
            progress(1 - np.count_nonzero(np.isinf(least[active])) / least.size)
    best = least.min(axis=1)
    agreed = np.isfinite(least) & (least <= best[:, None] + AGREEMENT)
    return Peaks(places[np.arange(count), least.argmin(axis=1)], -best, agreed.sum(axis=1))


def curvatures(score: Score, subjects: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(subjects, dimensions, dimensions): minus the second derivatives, from differences of the slopes."""
    n = places.shape[1]
    around = np.clip(places[:, :, None] + _NUDGE * np.hstack([np.eye(n), -np.eye(n)]), 0, 1)
    slopes, widths = score(subjects, around)[1], np.diagonal(around[..., :n] - around[..., n:], 0, 1, 2)
    with np.errstate(invalid="ignore"):
        falls = (slopes[..., n:] - slopes[..., :n]) / widths[:, None]
        return (falls + falls.swapaxes(1, 2)) / 2


def variances(curvature: np.ndarray, is_held: np.ndarray) -> np.ndarray:
    """Of each dimension, with the `is_held` as they are. NaN for those, and where the score does not fall away."""
    is_held = is_held | ~np.isfinite(np.diagonal(curvature, 0, 1, 2))
    pairs = ~is_held[:, :, None] & ~is_held[:, None, :] & np.isfinite(curvature)
    sizes, ways = np.linalg.eigh(np.where(pairs, curvature, np.eye(curvature.shape[1])))
    is_flat = (sizes < 1e-7 * np.maximum(1.0, sizes.max(axis=1, keepdims=True, initial=0)))[:, None, :]
    found = (ways**2 / np.where(is_flat, np.inf, sizes[:, None, :])).sum(axis=2)
    return np.where(is_held | ((ways**2 * is_flat).sum(axis=2) > 1e-4), np.nan, found)
