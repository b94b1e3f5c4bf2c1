"""Recovered against true parameters, and which model is taken for which."""

import math
from typing import TYPE_CHECKING, Any

from rlc.plots.pictures import picture
from rlc.support.paths import FilePath

if TYPE_CHECKING:
    from rlc.fitting.recover import Recovery

_COLUMNS, _SIDE = 4, 2.8


def plot_recovery(recovery: "Recovery", path: FilePath) -> None:
    """A panel for each parameter of each model and, if there are several, one for the confusion between them."""
    panels = list(recovery.table.groupby(["model", "parameter"], sort=False))
    correlations = recovery.summary.set_index(["model", "parameter"])["correlation"]
    count = len(panels) + (len(recovery.rounds) > 1)
    rows = math.ceil(count / _COLUMNS)
    columns = math.ceil(count / rows)
    with picture(path, _SIDE * columns, _SIDE * rows) as figure:
        for place, ((model, name), part) in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, place)
            ends = part["true"].min(), part["true"].max()
            axes.plot(ends, ends, color="0.6", linewidth=1)
            colour = f"C{list(recovery.rounds).index(model)}"
            axes.scatter(part["true"], part["recovered"], 10, colour, alpha=0.6, rasterized=len(part) > 5000)
            axes.set(xlabel=f"true {name}", ylabel=f"recovered {name}")
            axes.set_title(f"{model}\nr = {correlations.get((model, name), math.nan):.2f}", fontsize="medium")
        if count > len(panels):
            _draw_confusion(figure.add_subplot(rows, columns, count), recovery)


def _draw_confusion(axes: Any, recovery: "Recovery") -> None:
    shares, names = recovery.confusion.to_numpy(), list(recovery.rounds)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, line in enumerate(shares):
        for column, share in enumerate(line):
            style = {"color": "white" if share > 0.5 else "black", "fontsize": "small"}
            axes.text(column, row, f"{share:.2f}", ha="center", va="center", **style)
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right", fontsize="small")
    axes.set_yticks(range(len(names)), names, fontsize="small")
    axes.set(xlabel="best by BIC", ylabel="simulated")
