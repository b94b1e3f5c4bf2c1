"""`plot()` of what training and solving return."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from rlc.experiments.ranking import OF_GAMES, measure_title
from rlc.experiments.statistics import Summary
from rlc.plots.curves import draw_curve, draw_record, late_range, point_width
from rlc.plots.maps import draw_values, greedy_values, map_size, usual_masks
from rlc.plots.observations import Plane
from rlc.plots.pictures import drawing, show_legend
from rlc.solving.solve import Solution
from rlc.support.diagnostics import InputError, suggest
from rlc.support.validators import whole
from rlc.support.wording import counted
from rlc.training.games.result import GameResult
from rlc.training.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_MAPS = ("values", "policy")  # one picture has both


def plot_solution(solution: Solution, ax: "Axes | None") -> "Axes":
    shown, mdp = solution.first_step(), solution.mdp
    with drawing(ax, map_size(mdp)) as axes:
        draw_values(axes, mdp, shown.v, shown.policy)
        axes.set_title(mdp.name + (f", at the first of {shown.horizon:,} steps" if shown.horizon else ""))
    return axes


def plot_result(
    result: Result,
    what: str,
    ax: "Axes | None",
    label: str | None,
    run: int | None,
    smooth: int,
    dimensions: Sequence[int] | None,
    at: Mapping[int, float],
) -> "Axes":
    label = result.job.algorithm.name if label is None else label
    if (dimensions or at) and not (what in _MAPS and result.job.env.coding):
        raise InputError('dimensions and at are only for plot("values") over bins or tiles')
    if what in _MAPS:
        return _plot_values(result, ax, label, run, dimensions, at)
    return _plot_lines({label: result}, result.diverged, what, ax, run, smooth)


def plot_game_result(
    result: GameResult, what: str, ax: "Axes | None", label: str | None, run: int | None, smooth: int
) -> "Axes":
    if what in _MAPS:
        raise InputError('each player has values of its own: write result.players[0].plot("values")')
    if what in OF_GAMES:
        raise InputError(f"{what} is one number for each run, and no curve: draw it over a sweep, with rlc plot")
    names = [own.job.algorithm.name if label is None else label for own in result.players]
    lines = {f"{name}, player {own.job.player}": own for name, own in zip(names, result.players, strict=True)}
    return _plot_lines(lines, result.diverged, what, ax, run, smooth)


def _runs(result: Result, run: int | None) -> slice:
    if run is None:
        return slice(None)
    run = whole("run", run, 0, len(result.q) - 1)
    return slice(run, run + 1)


def _recorded(result: Result) -> list[str]:
    return [name for name, values in result.records.items() if values.ndim == 2]


def _plot_lines(
    results: Mapping[str, Result], diverged: np.ndarray, what: str, ax: "Axes | None", run: int | None, smooth: int
) -> "Axes":
    first = next(iter(results.values()))
    choices = ["curve", "values", *(name for each in results.values() for name in _recorded(each))]
    if what not in choices:
        hint = "; a record that is one number at a point needs train(..., record=[...])"
        raise InputError(f"there is no '{what}' to plot: {suggest(str(what), choices)}{hint}")
    runs, smooth = _runs(first, run), whole("smooth", smooth, 0)
    lost = f" ({diverged[runs].sum():,} diverged runs left out)" if diverged[runs].any() else ""
    with drawing(ax) as axes:
        lines = {
            label + lost: _draw_line(axes, result, what, runs, diverged[runs], smooth)
            for label, result in results.items()
            if what == "curve" or what in _recorded(result)
        }
        axes.set(xlabel="episode" if first.job.episodes else "step", title=axes.get_title() or first.job.env.name)
        if axes.get_xscale() == "linear":
            axes.locator_params(axis="x", integer=True)
        axes.grid(alpha=0.25)
        show_legend(axes, lines)
    return axes


def _draw_line(axes: "Axes", result: Result, what: str, runs: slice, diverged: np.ndarray, smooth: int) -> "Line2D":
    job, number = result.job, len(axes.lines)
    if what != "curve":
        summary = Summary.of({"record": result.records[what][runs], "diverged": diverged})
        axes.set(ylabel=measure_title(job.budget, what))
        return draw_record(axes, result.record_times, summary, "record", number)
    summary = Summary.of({job.budget.curve: getattr(result, job.budget.curve)[runs], "diverged": diverged})
    earlier = axes.dataLim.frozen()
    width = point_width(job.budget, [summary], smooth, bool(job.until_stable))
    line = draw_curve(axes, job.budget, summary, width, number)
    if limits := late_range(np.array([line.get_ydata()])):
        # Fixed limits would hide the lines that are added later, and override the user's own.
        interval = min(earlier.y0, limits[0]), max(earlier.y1, limits[1])
        axes.dataLim.intervaly = interval  # type: ignore[misc, unused-ignore]  # matplotlib 3.10's stubs omit the setter
        axes.autoscale_view()
    return line


def _plot_values(
    result: Result,
    ax: "Axes | None",
    label: str,
    run: int | None,
    dimensions: Sequence[int] | None,
    at: Mapping[int, float],
) -> "Axes":
    runs = _runs(result, run)
    if run is None and result.job.env.differs_by_run and len(result.q) > 1:
        raise InputError("each run has a problem of its own, so their mean values mean nothing: give run=0, or another")
    if not (sound := ~result.diverged[runs]).any():
        raise InputError(f"{'every run' if run is None else f'run {run}'} diverged, so there are no values to plot")

    def mean(values: np.ndarray) -> np.ndarray:
        return values[runs].mean(axis=0, where=sound.reshape(-1, *[1] * (values.ndim - 1)))

    problem, q = result.problem(run or 0), mean(result.q)
    legal = problem.legal if result.legal is None else usual_masks(mean(result.legal))
    plane = Plane.over(problem.coding, dimensions, at, [q]) if problem.coding else None
    if plane:
        q = mean(result.q_at(plane.observations)) if plane.coding.is_tiled else q[plane.rows]
        legal = None if legal is None else legal[plane.rows]
    with drawing(ax, map_size(problem)) as axes:
        draw_values(axes, plane or problem, *greedy_values(q, legal, hides_unlearned=bool(plane)))
        title = f"{label}: " + (f"mean Q of {counted(int(sound.sum()), 'run')}" if run is None else f"run {run}")
        axes.set_title(title)
    return axes
