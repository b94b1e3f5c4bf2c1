"""A mean over runs as a line, with its confidence band. `number` chooses the line's colour and dashes."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rlc.experiments.statistics import Summary
from rlc.training.budget import Budget

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

MAX_POINTS, MAX_MARKED = 500, 19
Limits = tuple[float, float] | None


def point_width(budget: Budget, summaries: Sequence[Summary], smooth: int, may_stop_early: bool) -> int:
    """The episodes or bins in a point of some learning curves: `smooth`, or else enough to leave few points."""
    if not may_stop_early:
        return smooth or math.ceil(budget.points / MAX_POINTS)
    known = [max(1, int(np.isfinite(summary.mean(budget.curve)).sum())) for summary in summaries]
    return min(smooth, *known) or math.ceil(max(known) / MAX_POINTS)  # a wider point would have no value


def draw_curve(axes: "Axes", budget: Budget, summary: Summary, width: int, number: int) -> "Line2D":
    """Each point is the mean of `width` episodes or bins."""
    edges, firsts = budget.edges, np.arange(0, budget.points, width)
    ends = np.append(edges[firsts[1:]], edges[-1])
    x, spans = (edges[firsts] + 1 + ends) / 2, ends - edges[firsts]
    weights = np.diff(edges) if budget.episodes else 1  # returns are means, rewards sums
    mean = np.add.reduceat(weights * summary.mean(budget.curve), firsts) / spans
    margin = np.add.reduceat(weights * summary.margin(budget.curve), firsts) / spans
    axes.set(ylabel="return" if budget.episodes else "reward per step")
    return band(axes, x, mean, margin, number, marker="o" if np.isfinite(mean).sum() <= MAX_MARKED else "")


def draw_record(axes: "Axes", x: np.ndarray, summary: Summary, measure: str, number: int) -> "Line2D":
    marker = "o" if len(x) <= MAX_MARKED else ""
    return band(axes, x, summary.mean(measure), summary.margin(measure), number, marker=marker)


def band(axes: "Axes", x: np.ndarray, mean: np.ndarray, margin: np.ndarray, number: int, **style: Any) -> "Line2D":
    mean = np.where(np.isfinite(mean), mean, np.nan)
    style = {"color": f"C{number}", "linestyle": ("-", "--", ":", "-.")[number // 10 % 4]} | style
    axes.fill_between(x, mean - margin, mean + margin, color=style["color"], alpha=0.2, linewidth=0)
    return axes.plot(x, mean, linewidth=1.3, markersize=4, **style)[0]


def late_range(means: np.ndarray) -> Limits:
    """Limits that leave out the first episodes, if those would squash all the rest into a line."""
    means = means[np.isfinite(means).all(axis=1)]
    late = means[:, means.shape[1] // 20 :]
    if not late.size or not 0 < 4 * np.ptp(late) < np.ptp(means):
        return None
    room = np.ptp(late)
    low, high = max(means.min(), late.min() - 0.3 * room), min(means.max(), late.max() + 0.3 * room)
    return low - 0.1 * room, high + 0.1 * room
