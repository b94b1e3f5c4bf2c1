"""A hierarchical fit: Huys et al. (2011). Mapped to the whole line, each parameter is normal over the subjects.

EM finds those normal laws, with each subject's posterior taken as the normal one around its mode.
"""

import math
import warnings
from dataclasses import dataclass, replace

import numpy as np

from rlc.fitting.maxima import Fits, in_batches, judged
from rlc.fitting.models import Model
from rlc.fitting.ranges import Ranges, spread_starts
from rlc.fitting.search import Score, climb, curvatures
from rlc.runtime.records import PACK
from rlc.support.diagnostics import InputError
from rlc.support.progress import Progress, stage

LEAST_SUBJECTS, MOST_ROUNDS, DRAWS = 3, 500, 2048
_FIRST_SD, _LEAST_SD = 2.5, 0.01
_REACH = 8.0  # of the search, in the group's standard deviations
_SETTLED = 1e-3  # the gain of a round, in the logarithm of the probability of all the choices
_ROUNDS_END, _MODES_END = 0.8, 0.85  # rough shares of the time


@dataclass(frozen=True)
class _Group:
    """Its searches move in a box around its mean. Its arrays are columns."""

    model: Model
    ranges: Ranges
    mean: np.ndarray
    sd: np.ndarray

    def standard(self, places: np.ndarray) -> np.ndarray:
        return _REACH * (2 * places - 1)

    @property
    def score(self) -> Score:
        def score(subjects: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            z = self.standard(places)
            values, rises = self.ranges.from_line(self.mean + self.sd * z)
            scores = self.model.likelihood(subjects, values)
            return scores.totals - 0.5 * (z**2).sum(axis=1), 2 * _REACH * (scores.slopes * rises * self.sd - z)

        return score

    def modes(self, subjects: np.ndarray, starts: np.ndarray, progress: Progress | None) -> tuple[np.ndarray, ...]:
        """Each subject's, with its score, the starts that agree, and its covariance; all in the group's deviations."""
        with np.errstate(invalid="ignore", over="ignore"):
            peaks = climb(self.score, subjects, np.clip(0.5 + starts / (2 * _REACH), 0, 1), progress)
            curvature = curvatures(self.score, subjects, peaks.places) / (2 * _REACH) ** 2
        sizes, ways = np.linalg.eigh(np.nan_to_num(curvature, posinf=0, neginf=0))
        covariance = (ways / np.maximum(sizes, 0.25)[:, None]) @ ways.swapaxes(1, 2)  # at a kink, it may be flat
        return self.standard(peaks.places), peaks.scores, peaks.agreed, covariance

    def log_evidence(self, subject: int, mode: np.ndarray, covariance: np.ndarray, seed: int) -> float:
        """Of a subject's choices under the group's law. Half the draws are from that, and half from near the mode."""
        root = 1.2 * np.linalg.cholesky(covariance)
        z = np.random.default_rng([seed, subject]).standard_normal((len(mode), DRAWS))
        z[:, DRAWS // 2 :] = mode[:, None] + root @ z[:, DRAWS // 2 :]
        prior, near = -0.5 * (z**2).sum(axis=0), -0.5 * (np.linalg.solve(root, z - mode[:, None]) ** 2).sum(axis=0)
        drawn = np.logaddexp(prior, near - np.log(np.diagonal(root)).sum()) - math.log(2)
        values, _ = self.ranges.from_line(self.mean + self.sd * z)
        totals = self.model.likelihood(np.array([subject]), values[None]).totals
        return float(np.logaddexp.reduce(np.nan_to_num(totals[0], nan=-np.inf) + prior - drawn)) - math.log(DRAWS)


def fit_together(model: Model, starts: int, seed: int, threads: int, progress: Progress | None) -> Fits:
    ranges, n, sizes = Ranges(model.free), len(model.free), np.diff(model.trials.bounds)
    group, everyone = _Group(model, ranges, np.zeros((n, 1)), np.full((n, 1), _FIRST_SD)), np.arange(len(sizes))
    numbers, before, gains = np.zeros((len(sizes), n)), -math.inf, list[float]()

    def all_modes(count: int, round_: int, report: Progress | None) -> tuple[np.ndarray, ...]:
        """From the last ones, and from further starts among the group."""
        places = np.repeat((4 * spread_starts(count, n, seed + round_) - 2)[None], len(sizes), axis=0)
        places[:, 0] = (numbers - group.mean.T) / group.sd.T
        parts = in_batches(lambda some, own: group.modes(some, places[some], own), everyone, threads, report)
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    for round_ in range(MOST_ROUNDS):
        reached = _ROUNDS_END * _share_settled(gains[1:])
        count = min(starts, PACK) if round_ else starts
        z, scores, _, covariance = all_modes(count, round_, stage(progress, reached, reached))
        if (sound := np.isfinite(scores) & (sizes > 0)).sum() < LEAST_SUBJECTS:
            raise InputError(
                f"a hierarchical fit needs {LEAST_SUBJECTS} subjects that {model.name} can be fitted to, "
                f"but there are {sound.sum()}: name the subjects with by, or fit each alone to see what fails"
            )
        numbers, spread = group.mean.T + group.sd.T * z, group.sd.T**2 * np.diagonal(covariance, 0, 1, 2)
        evidence = (scores[sound] + 0.5 * np.linalg.slogdet(covariance[sound])[1]).sum()
        gains.append(abs(evidence - before))
        if gains[-1] < _SETTLED:
            break
        sd = np.sqrt(numbers[sound].var(axis=0) + spread[sound].mean(axis=0))
        mean, before = numbers[sound].mean(axis=0), evidence
        group = replace(group, mean=mean[:, None], sd=np.maximum(sd, _LEAST_SD)[:, None])
    else:
        message = f"the group's law of {model.name} has not settled in {MOST_ROUNDS} rounds"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    z, scores, agreed, covariance = all_modes(starts, 0, stage(progress, _ROUNDS_END, _MODES_END))
    values, rises = (each[..., 0] for each in ranges.from_line(group.mean + group.sd * z[..., None]))
    errors = rises * group.sd.T * np.sqrt(np.diagonal(covariance, 0, 1, 2))
    centre, width = ranges.unscaled(group.mean, group.sd)
    scores -= np.log(width * math.sqrt(math.tau)).sum()
    fits = judged(model, values, errors, np.zeros(z.shape, bool), agreed, scores)

    def evidence_of(subjects: np.ndarray, _: Progress | None) -> list[float]:
        return [group.log_evidence(i, z[i], covariance[i], seed) for i in subjects]

    evidences = np.concatenate(in_batches(evidence_of, everyone, threads, stage(progress, _MODES_END, 1)))
    low, median, high = (ranges.from_line(group.mean + k * group.sd)[0][:, 0] for k in (-1.96, 0, 1.96))
    law = {"median": median, "low": low, "high": high, "mean": centre[:, 0], "sd": width[:, 0]}
    return replace(fits, group=law, evidence=evidences)


def _share_settled(gains: list[float]) -> float:
    """The gains of EM's rounds shrink about geometrically, so their logarithm tells how far it has come."""
    return math.log(gains[0] / min(gains)) / math.log(gains[0] / _SETTLED) if gains else 0.0
