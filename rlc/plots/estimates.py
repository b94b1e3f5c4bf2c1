"""`plot()` of estimates: the comparison of the models, or a parameter over the subjects."""

from typing import TYPE_CHECKING

import numpy as np

from rlc.fitting.estimates import Estimates
from rlc.frontend import parameter_name
from rlc.plots.pictures import drawing, show_legend
from rlc.support.diagnostics import InputError, suggest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_BARS = 300  # subjects whose errors are drawn


def plot_estimates(found: Estimates, parameter: str | None, ax: "Axes | None") -> "Axes":
    names = [name for free in found.free.values() for name in free]
    if parameter is not None and (parameter := parameter_name(str(parameter))) not in names:
        raise InputError(f"no parameter '{parameter}' was fitted: {suggest(parameter, names)}")
    with drawing(ax) as axes:
        if parameter is None and (len(found.fits) > 1 or not names):
            _draw_comparison(axes, found)
        else:
            _draw_parameter(axes, found, parameter or names[0])
    return axes


def _draw_comparison(axes: "Axes", found: Estimates) -> None:
    rows, places = found.comparison[::-1], range(len(found.fits))
    bars = axes.barh(places, rows["difference"], height=0.6)
    counts = zip(rows["best_for"], rows["subjects"], strict=True)
    axes.bar_label(bars, [f"best for {best:,} of {subjects:,}" for best, subjects in counts], padding=4)
    axes.set_yticks(places, rows["model"])
    axes.set_xlim(0, 1.35 * rows["difference"].max() or 1)  # with room for the labels
    criterion = "integrated BIC" if found.is_hierarchical else "BIC"
    axes.set_xlabel(f"{criterion} above that of the best model")


def _draw_parameter(axes: "Axes", found: Estimates, name: str) -> None:
    """Subjects are in the order of the first model's estimates, so that each has one place for all models."""
    having = [(model, fits) for model, fits in found.fits.items() if name in model.names]
    order, marks = None, {}
    for number, (model, fits) in enumerate(having):
        values, errors = (each[:, model.names.index(name)] for each in (fits.values, fits.errors))
        order = np.argsort(values) if order is None else order
        x = np.arange(1, len(order) + 1) + 0.5 * ((number + 0.5) / len(having) - 0.5)
        is_few = len(order) <= MAX_BARS
        (marks[model.name],) = axes.plot(x, values[order], "o", markersize=4 if is_few else 1.5)
        if is_few:  # a wild error must not squash the estimates
            limits, (low, high) = axes.dataLim.frozen(), (values - errors, values + errors)
            axes.vlines(x, low[order], high[order], color=marks[model.name].get_color(), alpha=0.5, linewidth=1)
            axes.dataLim.set(limits)
    axes.autoscale_view()
    axes.set(xlabel="subject, by rank", ylabel=f"{name} ± standard error" if is_few else name)
    axes.grid(alpha=0.25)
    show_legend(axes, marks)
