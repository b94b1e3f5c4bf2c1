"""Means and confidence intervals over runs, from summaries that can be joined."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlc.codegen.variables import table_key

Arrays = dict[str, np.ndarray]
GROUPS = 256
_SMALL_T = (12.706205, 4.302653, 3.182446, 2.776445, 2.570582, 2.446912, 2.364624, 2.306004, 2.262157)


def is_mean_only(measure: str) -> bool:
    return measure in ("q", "legal", "final_state") or measure.startswith(table_key(""))


def t_quantile(freedom: int) -> float:
    """Student's t at 97.5%, to five digits. Importing SciPy for it would double the time of a small run."""
    if freedom <= len(_SMALL_T):
        return _SMALL_T[freedom - 1]
    expansion = (1.959963985, 2.372271230, 2.822498616, 2.555849680, 1.589534053)  # Cornish and Fisher's, in 1/freedom
    return sum(term / freedom**power for power, term in enumerate(expansion))


def interval(mean: float, margin: float) -> str:
    """A mean to the place of the second digit of its margin."""
    if math.isnan(mean):
        return "-"
    if not margin >= 0:
        return f"{mean:.5g}"
    if margin <= 1e-9 * max(1.0, abs(mean)) or margin >= 1e6:
        return f"{mean:.5g} ± {margin if margin > 1e-12 * abs(mean) else 0:.2g}"
    places = max(0, 1 - math.floor(math.log10(margin)))
    return f"{mean:.{places}f} ± {margin:.{places}f}"


@dataclass(frozen=True)
class Summary:
    """Statistics of each measure over the runs that did not diverge. Its size does not depend on their number."""

    runs: int
    diverged: int
    sums: Arrays
    squares: Arrays  # sums of squared deviations from the mean
    first: Arrays = field(default_factory=dict)  # on a live environment, the curves and Q of run 0, for a replay
    groups: Arrays = field(default_factory=dict)  # run i is in group i % GROUPS: their "runs", and sums of last values

    @classmethod
    def of(cls, measures: Mapping[str, np.ndarray], first_run: int | None = None) -> "Summary":
        """It has `groups` if the number of the first run is given."""
        diverged = measures["diverged"]
        lost, sums, squares = int(np.count_nonzero(diverged)), {}, {}
        with np.errstate(invalid="ignore"):  # an exact value may be infinite
            for name, values in measures.items():
                if name == "diverged":
                    continue
                kept = values[~diverged] if lost else values
                sums[name] = np.add.reduce(kept, axis=0, dtype=np.float64)
                if not is_mean_only(name):
                    deviations = kept - sums[name] / max(1, len(kept))
                    squares[name] = np.add.reduce(np.square(deviations, out=deviations), axis=0)
        groups = {}
        if first_run is not None:
            group = (first_run + np.flatnonzero(~diverged)) % GROUPS
            lasts = {name: measures[name].reshape(len(diverged), -1)[~diverged, -1] for name in squares}
            groups = {name: np.bincount(group, last, GROUPS) for name, last in {"runs": None, **lasts}.items()}
        return cls(len(diverged), lost, sums, squares, groups=groups)

    @property
    def sound(self) -> int:
        return self.runs - self.diverged

    def joined(self, later: "Summary") -> "Summary":
        """Rounding depends on the order of joining, so always join in the order of the runs."""
        with np.errstate(invalid="ignore"):
            sums = {name: total + later.sums[name] for name, total in self.sums.items()}
            squares = {name: total + later.squares[name] for name, total in self.squares.items()}
            if self.sound and later.sound:
                weight = self.sound * later.sound / (self.sound + later.sound)
                for name in squares:
                    squares[name] += weight * (self.mean(name) - later.mean(name)) ** 2
            groups = {name: total + later.groups[name] for name, total in self.groups.items()}
        return Summary(self.runs + later.runs, self.diverged + later.diverged, sums, squares, self.first, groups)

    def mean(self, measure: str) -> Any:
        return self.sums[measure] / (self.sound or math.nan)

    def sd(self, measure: str) -> Any:
        return np.sqrt(self.squares[measure] / (self.sound - 1 if self.sound > 1 else math.nan))

    def margin(self, measure: str) -> Any:
        """Half the width of the 95% confidence interval of the mean. One run has none: NaN."""
        return self.sd(measure) * (t_quantile(self.sound - 1) / math.sqrt(self.sound) if self.sound > 1 else math.nan)

    def last(self, measure: str) -> tuple[float, float]:
        """The mean and margin of a number, or of a record's last point."""
        return np.ravel(self.mean(measure))[-1], np.ravel(self.margin(measure))[-1]

    def difference(self, other: "Summary", measure: str) -> tuple[float, float]:
        """As `last`, less another's. Runs of one number share their problem and streams, so they are paired.

        The variance is that between the groups. With one run in each, this is the paired t interval.
        """
        groups = min(int(np.count_nonzero(each.groups["runs"])) for each in (self, other))
        with np.errstate(invalid="ignore", divide="ignore"):
            means = [each.last(measure)[0] for each in (self, other)]
            mine, others = (
                (each.groups[measure] - each.groups["runs"] * mean) / each.sound
                for each, mean in zip((self, other), means, strict=True)
            )
            if groups < 2:
                return means[0] - means[1], math.nan
            variance = np.square(mine - others).sum() * groups / (groups - 1)
            return means[0] - means[1], t_quantile(groups - 1) * math.sqrt(variance)
