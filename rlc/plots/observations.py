"""Values and greedy actions over two dimensions of a continuous observation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rlc import ir
from rlc.experiments.design import Cell, Design
from rlc.mdp import Coding
from rlc.mdp.continuous import coding_from
from rlc.plots.pictures import split_off
from rlc.project import parse_spec
from rlc.support.diagnostics import InputError
from rlc.support.validators import real, whole

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 256  # along a side


@dataclass(frozen=True)
class Plane:
    """One or two `dimensions` run over their ranges. Any other is `held`, by default where most was learned."""

    coding: Coding
    dimensions: tuple[int, ...]
    held: Mapping[int, float]

    @classmethod
    def of(
        cls, design: Design, dimensions: Sequence[int] | None, held: Mapping[Any, Any], q: Sequence[np.ndarray]
    ) -> "Plane | None":
        """`q` has the values that each setting has learned."""
        if not design.states:
            if dimensions or held:
                raise InputError(f"only bins and tiles have dimensions, and {design.problem.name} had neither")
            return None
        return cls.over(coding_from(design.states), dimensions, held, q)

    @classmethod
    def over(
        cls, coding: Coding, dimensions: Sequence[int] | None, held: Mapping[Any, Any], q: Sequence[np.ndarray]
    ) -> "Plane":
        last = len(coding.counts) - 1
        given = {whole("a dimension", i, 0, last): real(f"dimension {i}", x) for i, x in held.items()}
        for i, x in given.items():
            if not coding.low[i] <= x <= coding.high[i]:
                raise InputError(f"dimension {i} goes from {coding.low[i]:g} to {coding.high[i]:g}, not to {x:g}")
        free = [i for i in range(last + 1) if i not in given]
        drawn = tuple(whole("a dimension", i, 0, last) for i in dimensions or free[:2])
        if not drawn or len({*drawn} - given.keys()) < len(drawn):
            raise InputError("a map needs dimensions that differ from each other, and from those that are held")
        others = [i for i in free if i not in drawn]
        return cls(coding, drawn, dict(sorted((_most_learned(coding, others, q) | given).items())))

    @cached_property
    def observations(self) -> np.ndarray:
        """The centre of each cell, or of a few cells together, by the first dimension and then the second."""
        sides = [min(self.coding.tiling.cell_counts[i], _MOST_POINTS) for i in self.dimensions]
        points = np.empty((*sides, len(self.coding.counts)))
        for i, place in zip(self.dimensions, np.indices(sides), strict=True):
            share = (place + 0.5) / (place.max() + 1)
            points[..., i] = self.coding.low[i] + share * (self.coding.high[i] - self.coding.low[i])
        points[..., list(self.held)] = list(self.held.values())
        return points

    @cached_property
    def rows(self) -> np.ndarray:
        """The row of q at each observation."""
        return self.coding.tiling.bin_of(self.coding.cells(self.observations))

    def q(self, design: Design, cell: Cell, learned: Mapping[str, np.ndarray]) -> np.ndarray:
        """At each observation. The weights of tiles give finer values than q does, if they are all that it takes."""
        spec = parse_spec(design.specs[cell.spec_name], cell.spec_name) if self.coding.is_tiled else None
        kept = {table.name: table for table in cell.tables if table.measure in learned}
        if not (isinstance(spec, ir.Algorithm) and ir.tables_read(spec.value) <= kept.keys()):
            return learned["q"][self.rows]
        from rlc.training.agent import Agent

        agent = Agent(spec, self.coding, learned["q"].shape[1], {**cell.params, **dict.fromkeys(spec.inputs, 0.0)})
        tables = {table.measure: np.atleast_1d(learned[table.measure]) for table in kept.values()}
        return agent.values_from(tables, self.coding.cells(self.observations))

    def draw(self, axes: "Axes", v: np.ndarray, policy: np.ndarray) -> None:
        first, *second = self.dimensions
        if not second:
            above, below = axes, split_off(axes)
            above.plot(self.observations[:, first], v, drawstyle="steps-mid")
            below.plot(self.observations[:, first], np.ma.masked_less(policy, 0), "C1", drawstyle="steps-mid")
            above.set(ylabel="value")
            below.set(xlabel=self._label(first), ylabel="action")
            below.locator_params(axis="y", integer=True, min_n_ticks=1)
            return
        from matplotlib import colormaps

        extent = [end[i] for i in self.dimensions for end in (self.coding.low, self.coding.high)]
        style: dict[str, Any] = {"origin": "lower", "extent": extent, "aspect": "auto", "interpolation": "nearest"}
        left, right = axes, split_off(axes, is_beside=True)
        axes.figure.colorbar(left.imshow(v.T, cmap="viridis", **style), ax=left, label="value", location="bottom")
        count = max(2, int(policy.max()) + 1)
        colours: dict[str, Any] = {"cmap": colormaps["coolwarm"].resampled(count), "vmin": -0.5, "vmax": count - 0.5}
        image = right.imshow(np.ma.masked_less(policy, 0).T, **colours, **style)
        ticks = range(0, count, -(-count // 10))
        axes.figure.colorbar(image, ax=right, label="greedy action", location="bottom", ticks=ticks)
        left.set(xlabel=self._label(first), ylabel=f"observation[{second[0]}]")
        right.set(xlabel=self._label(first))
        for each in (left, right):
            each.locator_params(axis="x", nbins=5)

    def _label(self, dimension: int) -> str:
        held = ", ".join(f"[{i}] = {value:.4g}" for i, value in self.held.items())
        return f"observation[{dimension}]" + (f"\nwith {held}" if held else "")


def _most_learned(coding: Coding, dimensions: list[int], q: Sequence[np.ndarray]) -> dict[int, float]:
    """The centre of the slice in whose bins the actions differ most. Of equals, that nearest to the middle."""
    if not dimensions:
        return {}
    differ = np.zeros(coding.counts)
    for each in q:  # NaN pads the actions of a player who has fewer
        spread = np.fmax.reduce(each, axis=-1) - np.fmin.reduce(each, axis=-1)
        differ += np.nan_to_num(spread, posinf=0).reshape(coding.counts)
    totals = differ.sum(axis=tuple(i for i in range(differ.ndim) if i not in dimensions))
    shares = (np.argwhere(totals == totals.max()) + 0.5) / totals.shape
    best = shares[np.square(shares - 0.5).sum(axis=1).argmin()].tolist()
    return {i: coding.low[i] + x * (coding.high[i] - coding.low[i]) for i, x in zip(dimensions, best, strict=True)}
