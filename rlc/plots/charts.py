"""Pictures of an experiment: learning curves, sensitivity to a parameter, and maps of what was learned."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rlc.experiments.design import EXACT, PLAYER, Design, Value, label, value_text
from rlc.experiments.gathering import GatheredRuns
from rlc.experiments.ranking import Row, gamma_text, measure_title, ranked
from rlc.experiments.statistics import Arrays
from rlc.frontend import parameter_name
from rlc.mdp import Problem
from rlc.plots.curves import Limits, band, draw_curve, draw_record, late_range, point_width
from rlc.plots.maps import greedy_values, plot_maps, usual_masks
from rlc.plots.observations import Plane
from rlc.plots.pictures import picture
from rlc.support.diagnostics import InputError, suggest
from rlc.support.paths import FilePath
from rlc.support.validators import whole

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

MAX_LINES, MAX_MAPS = 10, 6


def chosen(gathered: GatheredRuns, only: Mapping[str, Value]) -> list[Row]:
    """The rows that have the given algorithm and grid values. One that lacks a parameter matches any value of it."""
    rows = gathered.rows
    axes: dict[str, list[Value]] = {"algorithm": [*gathered.design.algorithms], **gathered.design.grid}
    for spelling, value in only.items():
        name, text = parameter_name(spelling), value_text(value)
        if name not in axes:
            raise InputError(f"the experiment does not vary '{name}': {suggest(name, axes)}")
        if text not in map(value_text, axes[name]):
            raise InputError(f"the experiment has no {name}={text}: it has {', '.join(map(value_text, axes[name]))}")
        held = [{"algorithm": row.cell.algorithm, **row.cell.settings}.get(name, value) for row in rows]
        rows = [row for row, own in zip(rows, held, strict=True) if value_text(own) == text]
    if not rows:
        raise InputError("no run of the chosen settings has finished")
    return rows


def plot_curves(
    design: Design,
    rows: list[Row],
    path: FilePath,
    measure: str = "score",
    smooth: int = 0,
    ylim: Limits = None,
    only_records: Sequence[str] = (),
) -> None:
    """Mean learning curves with 95% bands, above a panel for each record. `ylim` is for the first panel."""
    if unknown := [name for name in only_records if name not in design.record_measures]:
        has = f"it has {', '.join(design.records)}" if design.records else "train with --record"
        raise InputError(f"the experiment has no record '{unknown[0]}' that is one number at a point: {has}")
    shown, records = _best_if_many(design, rows, MAX_LINES, measure), only_records or design.records or ()
    notes = ["best setting of each algorithm"] if len(shown) < len(rows) else []
    count = len(records) if only_records else 1 + len(records)
    with picture(path, 8, 2.5 + 2.5 * count) as figure:
        panels = figure.subplots(count, sharex=not design.until_stable, squeeze=False)[:, 0]
        for axes, name in zip(panels[count - len(records) :], records, strict=True):
            _draw_record(axes, design, shown, name)
        if not only_records:
            notes += _draw_curves(panels[0], design, shown, smooth, trims=ylim is None)
        panels[0].set(ylim=ylim)
        panels[-1].set(xlabel=design.time_unit)
        panels[-1].locator_params(axis="x", integer=True)
        lines = {_title(design, row): line for row, line in zip(shown, panels[0].lines, strict=True)}
        _finish(panels[0], design, rows, lines, notes)


def _title(design: Design, row: Row) -> str:
    lost = f" ({row.summary.diverged:,} diverged runs left out)" if row.summary.diverged else ""
    return row.cell.label + lost + _unfinished(design, row)


def _draw_curves(axes: "Axes", design: Design, rows: list[Row], smooth: int, trims: bool) -> Iterator[str]:
    """Each point is the mean of `smooth` episodes or bins. Yields notes for the reader."""
    budget = design.budget
    width = point_width(budget, [row.summary for row in rows], whole("smooth", smooth, 0), bool(design.until_stable))
    means = [draw_curve(axes, budget, row.summary, width, number).get_ydata() for number, row in enumerate(rows)]
    if (span := min(width * budget.per_point, budget.total)) > 1:
        yield f"{span:,} {design.time_unit}s a point"
    if design.until_stable:
        yield "a learning curve ends where the first of its runs stopped"
    if trims and (ylim := late_range(np.array(means))):
        axes.set(ylim=ylim)
        yield "the start is off the scale"


def _draw_record(axes: "Axes", design: Design, rows: list[Row], name: str) -> None:
    x, measure = design.record_times, design.record_measures[name]
    for number, row in enumerate(rows):
        draw_record(axes, x, row.summary, measure, number)
    if criteria := design.criteria(measure, (row.cell for row in rows)):
        labels = [f"{row.cell.label}, for {criterion}" for row, criterion in zip(rows, criteria, strict=True)]
        axes.legend(axes.lines, labels, fontsize="small", title="not measured alike")
    is_infinite = any(np.isinf(row.summary.mean(measure)).any() for row in rows)
    axes.set(ylabel=measure_title(design, name) + ("\n(gaps are infinite)" if is_infinite else ""))
    axes.grid(alpha=0.25)


def plot_sensitivity(
    design: Design,
    rows: list[Row],
    path: FilePath,
    measure: str = "score",
    parameter: str | None = None,
    ylim: Limits = None,
) -> None:
    """A measure against one grid parameter: by default, that with the most values."""
    if not design.varied:
        raise InputError("this experiment varies no parameter, so it has no sensitivity to draw")
    name = parameter_name(parameter) if parameter else max(design.varied, key=lambda name: len(design.grid[name]))
    if name not in design.grid:
        raise InputError(f"the experiment does not vary '{name}': {suggest(name, design.grid)}")
    if measure == "profit_gain":  # which all players share
        rows = _without_players(rows)
    values = design.grid[name]
    numeric = not any(isinstance(value, str) for value in values)
    places = {value: value if numeric else number for number, value in enumerate(values)}
    quantity = measure_title(design, measure)
    if all(row.lacks(measure) for row in rows):
        why = "none estimates a return: draw policy_value" if measure == "q_error" else "runs stopped too early for it"
        raise InputError(f"no algorithm here has a {quantity}, as {why}")
    groups, notes = _lines_along(design, name, [row for row in rows if not row.lacks(measure)], measure)
    notes += dict.fromkeys(f"{row.cell.algorithm} has no {quantity}" for row in rows if row.lacks(measure))
    ylabel = f"{quantity} at {gamma_text(design)}" if measure in EXACT and design.exact else quantity
    with picture(path, 8, 5) as figure:
        axes, lines, crosses = figure.subplots(), {}, {}
        for number, (title, group) in enumerate(groups.items()):
            if name in group[0].cell.settings:
                points, style = [(places[row.cell.settings[name]], row) for row in group], {"marker": "o"}
            else:
                points, style = [(place, group[0]) for place in places.values()], {"linestyle": "--", "marker": "_"}
                title += f" (has no {name})"
            points.sort(key=lambda point: point[0])
            x, lost = np.array([[place, row.summary.diverged] for place, row in points]).T
            mean, margin = np.array([row.summary.last(measure) for _, row in points]).T
            lines[title] = band(axes, x, mean, margin, number, **style)
            if (lost > 0).any():
                crosses["some runs diverged and are left out"] = _marks(axes, x[lost > 0], number, "x")
            if np.isinf(mean).any():
                crosses["infinite: some policies never end an episode"] = _marks(axes, x[np.isinf(mean)], number, "v")
        _mark_values(axes, values)
        axes.set(xlabel=name, ylabel=ylabel, ylim=ylim)
        _finish(axes, design, rows, lines | crosses, notes)


def plot_learned(
    gathered: GatheredRuns,
    over: Problem | Plane | None,
    rows: list[Row],
    path: FilePath,
    measure: str = "score",
    run: int | None = None,
) -> None:
    """Greedy values and policies: of one run's Q, or else of the mean Q."""
    design, panels = gathered.design, {}
    if run is not None:
        if design.summary:
            raise InputError("a summary keeps no single run, only the mean Q")
        run = whole("run", run, 0, design.runs - 1)
        if not (rows := [row for row in rows if gathered.finished[row.index, run]]):
            raise InputError(f"run {run} has not finished")
    for row in _best_if_many(design, rows, MAX_MAPS, measure):
        title, learned = _mean_learned(gathered, row) if run is None else _learned_in_run(gathered, row, run)
        q, legal = learned["q"], over.legal if isinstance(over, Problem) else None
        if design.masks:
            legal = usual_masks(learned["legal"])
        if design.seats:  # without the padding to the largest player's sizes
            own = tuple(map(slice, design.seats[row.index % design.players]))
            q, legal = q[own], None if legal is None else legal[own]
        if isinstance(over, Plane):
            q, legal = over.q(design, row.cell, learned | {"q": q}), None if legal is None else legal[over.rows]
        panels[f"{row.cell.label}: {title}"] = greedy_values(q, legal, hides_unlearned=isinstance(over, Plane))
    plot_maps(over, panels, path)


def _mean_learned(gathered: GatheredRuns, row: Row) -> tuple[str, Arrays]:
    """A title, and each measure's mean over the runs that did not diverge."""
    design, summary = gathered.design, row.summary
    learned = {name: summary.mean(name) for name in summary.sums}
    if design.states and not design.summary:
        sound = gathered.finished[row.index] & ~gathered.arrays["diverged"][row.index]
        tables = gathered.tables.of_runs(row.index).items()
        learned |= {name: array[sound].mean(axis=0) for name, array in tables if sound.any()}
    lost = f", {summary.diverged:,} diverged" if summary.diverged else ""
    return f"mean Q of {summary.sound:,} runs{lost}{_unfinished(design, row)}", learned


def _learned_in_run(gathered: GatheredRuns, row: Row, run: int) -> tuple[str, Arrays]:
    learned = {name: array[row.index, run] for name, array in gathered.arrays.items()}
    if gathered.design.states:
        learned |= {name: array[run] for name, array in gathered.tables.of_runs(row.index).items()}
    return (f"run {run}, diverged" if learned["diverged"] else f"run {run}"), learned


def _without_players(rows: list[Row]) -> list[Row]:
    """One row for each training of a game."""
    cells = (replace(row.cell, settings={k: v for k, v in row.cell.settings.items() if k != PLAYER}) for row in rows)
    return list({cell.label: replace(row, cell=cell) for row, cell in zip(rows, cells, strict=True)}.values())


def _unfinished(design: Design, row: Row) -> str:
    missing = design.runs - row.summary.runs
    return f" ({missing:,} of {design.runs:,} runs missing)" if missing else ""


def _worst_first(design: Design, rows: list[Row], measure: str) -> list[Row]:
    if measure in EXACT and design.exact and len({design.gamma_of(row.cell) for row in rows}) > 1:
        raise InputError(
            f"each {measure} in these results is at its setting's own gamma, so none can be called the best: "
            "choose one gamma or algorithm with --only, or run the experiment again"
        )
    return ranked(ranked(rows, "score"), measure)[::-1]  # the score decides among rows that lack the measure


def _best_if_many(design: Design, rows: list[Row], most: int, measure: str) -> list[Row]:
    if len(rows) <= most:
        return rows
    best = {row.cell.algorithm: row.index // design.players for row in _worst_first(design, rows, measure)}
    return sorted((row for row in rows if row.index // design.players in best.values()), key=lambda row: row.index)


def _lines_along(design: Design, name: str, rows: list[Row], measure: str) -> tuple[dict[str, list[Row]], list[str]]:
    """A line for each setting of the other parameters or, if there are too many, one for each algorithm's best."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        others = {other: value for other, value in row.cell.settings.items() if other != name}
        groups.setdefault(label(row.cell.algorithm, others), []).append(row)

    def learner(row: Row) -> str:
        has_player = design.seats and PLAYER in row.cell.settings and name != PLAYER
        return label(row.cell.algorithm, {PLAYER: row.cell.settings[PLAYER]} if has_player else {})

    algorithms = dict.fromkeys(map(learner, rows))
    if len(groups) <= max(MAX_LINES, len(algorithms)):
        return groups, []
    best = {(learner(row), row.cell.settings.get(name)): row for row in _worst_first(design, rows, measure)}
    groups = {algorithm: [row for key, row in best.items() if key[0] == algorithm] for algorithm in algorithms}
    return groups, ["other parameters at their best"]


def _marks(axes: "Axes", x: np.ndarray, number: int, marker: str) -> "Line2D":
    """Along the foot of the picture, since such a setting may have no point at all."""
    heights = np.full(len(x), 0.02 * (number + 1))
    return axes.plot(x, heights, transform=axes.get_xaxis_transform(), color=f"C{number}", marker=marker, ls="")[0]


def _mark_values(axes: "Axes", values: list[Value]) -> None:
    """Along the x axis. If any is a schedule, they stand at 0, 1, 2 and so on."""
    numbers = sorted(value for value in values if not isinstance(value, str))
    if len(numbers) < len(values):
        axes.set_xticks(range(len(values)), list(map(value_text, values)), rotation=15 if len(values) > 4 else 0)
    elif _is_geometric(numbers):
        axes.set_xscale("log")
        ticks = numbers[:: -(-len(numbers) // 10)]
        axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
        axes.minorticks_off()


def _is_geometric(numbers: list[float]) -> bool:
    """Whether the values lie more evenly on a logarithmic axis."""
    if len(numbers) < 3 or numbers[0] <= 0 or numbers[-1] < 8 * numbers[0]:
        return False
    widest_logarithmic_gap = np.diff(np.log(numbers)).max() / math.log(numbers[-1] / numbers[0])
    return bool(widest_logarithmic_gap < np.diff(numbers).max() / np.ptp(numbers))


def _finish(axes: "Axes", design: Design, rows: list[Row], lines: Mapping[str, "Line2D"], notes: list[str]) -> None:
    fewest, most = min(row.summary.runs for row in rows), max(row.summary.runs for row in rows)
    count = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    runs = f"mean of {count} runs with 95% confidence bands" if most > 1 else "one run"
    axes.figure.suptitle(design.problem.name)
    axes.set_title("; ".join([runs, *notes]), fontsize="small", wrap=True)
    axes.grid(alpha=0.25)
    if not axes.get_legend():
        axes.legend(list(lines.values()), list(lines), fontsize="small", loc="best")
