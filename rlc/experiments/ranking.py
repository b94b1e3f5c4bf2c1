"""The settings of an experiment as rows of statistics, and the measures that rank them."""

import math
from dataclasses import dataclass

from rlc.experiments.design import EXACT, Cell, Design, value_text
from rlc.experiments.statistics import Summary
from rlc.support.diagnostics import InputError, suggest
from rlc.training.budget import Budget

RANKED = {"score": 1, "final": 1, "policy_value": 1, "q_error": -1}  # whether more is better, or less
RANKED |= {"rms_error": -1, "regret": -1, "optimal_action": 1}  # a record counts by its last point
OF_GAMES = ("greedy_reward", "profit_gain")
RANKED |= dict.fromkeys(OF_GAMES, 1)
_TITLES = {
    "policy_value": "policy value",
    "q_error": "Q error",
    "rms_error": "RMS error",
    "optimal_action": "share of optimal actions",
    "greedy_reward": "greedy reward",
    "profit_gain": "profit gain",
}


@dataclass(frozen=True)
class Row:
    index: int
    cell: Cell
    summary: Summary

    def lacks(self, measure: str) -> bool:
        """Whether the algorithm has no such measure, as one that learns preferences has no Q error."""
        return bool(self.summary.sound) and math.isnan(self.summary.last(measure)[0])


def check_measure(design: Design, measure: str) -> str:
    if measure not in RANKED:
        raise InputError(f"there is no measure '{measure}': {suggest(measure, RANKED)}")
    if measure in OF_GAMES and measure not in design.measures:
        needed = "a game with a profit_range" if design.seats else "a game"
        raise InputError(f"{measure} is measured only in {needed}")
    if measure not in design.measures:
        needed = "--exact or --record" if measure in EXACT else "--record"
        raise InputError(f"{measure} is measured only with {needed} {measure}")
    if criteria := design.criteria(measure, design.cells):
        raise InputError(
            f"each setting's {measure} is measured in its own way ({'; '.join(dict.fromkeys(criteria))}), "
            "so they cannot be ranked by it: set one gamma for all"
        )
    return measure


def ranked(rows: list[Row], measure: str = "score") -> list[Row]:
    """The best first. The survivors of a setting that diverged are a biased sample, so all such come late.

    Rows that lack the measure come last.
    """

    def badness(row: Row) -> tuple[bool, int, float]:
        mean = float(row.summary.last(measure)[0])
        return row.lacks(measure), row.summary.diverged, math.inf if math.isnan(mean) else -RANKED[measure] * mean

    return sorted(rows, key=badness)


def measure_title(design: Design | Budget, measure: str) -> str:
    unit = "return" if design.episodes else "reward per step"
    return {"score": f"mean {unit}", "final": f"final {unit}", **_TITLES}.get(measure, measure)


def about_final(budget: Budget, until_stable: int | None) -> str:
    if until_stable and budget.steps:
        return f"Final is the last {until_stable:,} steps of a stable run, and the last tenth of any other."
    return "Final is the last tenth of training."


def gamma_text(design: Design) -> str:
    """Names the gamma of the exact measures."""
    gamma = design.judged_at
    return f"{gamma} gamma" if isinstance(gamma, str) else f"gamma={value_text(gamma)}"
