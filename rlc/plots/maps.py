"""Pictures of values and policies."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from rlc.mdp import Grid, Problem
from rlc.plots.observations import Plane
from rlc.plots.pictures import picture, split_off
from rlc.solving.greedy import greedy_actions
from rlc.support.paths import FilePath

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DIRECTIONS = dict(zip("↑↗→↘↓↙←↖", ((0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)), strict=True))
MAX_ARROWS = 40  # along a side; a larger grid shows an even sample
MAX_NAMED_TICKS = 30


def plot_values(problem: Problem, v: np.ndarray, policy: np.ndarray, path: FilePath, note: str = "") -> None:
    """Draw state values and a policy: a heat map with arrows for a grid, and otherwise both against the state."""
    plot_maps(problem, {problem.name + note: (v, policy)}, path)


def plot_maps(
    over: Problem | Plane | None, panels: Mapping[str, tuple[np.ndarray, np.ndarray]], path: FilePath
) -> None:
    """As `plot_values`, for several titled (values, policy) pairs. Without a problem, states are only numbers."""
    width, height = map_size(over)
    columns = max(1, round(math.sqrt(len(panels) * height / width)))
    rows = math.ceil(len(panels) / columns)
    with picture(path, width * columns, height * rows) as figure:
        places = figure.subfigures(rows, columns, squeeze=False).flat
        for place, (title, (v, policy)) in zip(places, panels.items(), strict=False):
            place.suptitle(title)
            draw_values(place.subplots(), over, v, policy)


def map_size(over: Problem | Plane | None) -> tuple[float, float]:
    """In inches."""
    grid = over.grid if isinstance(over, Problem) else None
    return 7.5, float(np.clip(6.0 * grid.shape[0] / grid.shape[1], 1.2, 6.0)) + 0.7 if grid else 4.8


def usual_masks(shares: np.ndarray) -> np.ndarray:
    """From the share of runs in which each pair was legal. A run that never saw a state has all its actions so."""
    return shares == shares.max(axis=1, keepdims=True)


def greedy_values(q: np.ndarray, legal: np.ndarray | None, hides_unlearned: bool) -> tuple[np.ndarray, np.ndarray]:
    """The values and the policy to draw. The action -1 is not drawn."""
    policy = greedy_actions(q, legal)
    v = np.take_along_axis(q, policy[..., None], axis=-1)[..., 0]
    is_shown = np.isfinite(v) & ((q != v[..., None]).any(axis=-1) if hides_unlearned else True)
    return v, np.where(is_shown, policy, -1)


def draw_values(axes: "Axes", over: Problem | Plane | None, v: np.ndarray, policy: np.ndarray) -> None:
    """Except on a grid, the policy takes a part of the room of `axes` for axes of its own."""
    values = np.where(np.isfinite(v), v, np.nan)
    if isinstance(over, Plane):
        over.draw(axes, values, policy)
    elif over and over.grid:
        _draw_grid(axes, over.grid, values, np.asarray(policy))
    else:
        _draw_states(axes, over, values, np.asarray(policy))


def _draw_grid(axes: "Axes", grid: Grid, v: np.ndarray, policy: np.ndarray) -> None:
    free = ~(grid.walls | grid.goals | grid.hazards)
    values = np.ma.masked_invalid(np.where(free, v.reshape(grid.shape), np.nan))
    small = max(grid.shape) <= MAX_ARROWS
    image = axes.imshow(values, cmap="viridis", interpolation="nearest")
    axes.figure.colorbar(image, ax=axes, label="value", shrink=0.85)
    marks = np.zeros((*grid.shape, 4), np.uint8)
    marks[grid.walls], marks[grid.hazards] = (60, 60, 60, 255), (225, 160, 155, 255)
    marks[grid.goals] = (255, 255, 255, 255)
    axes.imshow(marks, interpolation="nearest" if small else "antialiased")
    goal_rows, goal_columns = np.nonzero(grid.goals)
    if len(goal_rows) <= MAX_ARROWS**2:
        axes.scatter(goal_columns, goal_rows, marker="*", s=160, c="gold", edgecolors="black", clip_on=False, zorder=3)

    stride = -(-max(grid.shape) // MAX_ARROWS)
    sampled = np.zeros(grid.shape, bool)
    sampled[(min(stride, grid.shape[0]) - 1) // 2 :: stride, (min(stride, grid.shape[1]) - 1) // 2 :: stride] = True
    actions = policy.reshape(grid.shape)
    rows, columns = np.nonzero(sampled & free & (actions >= 0))
    moves = np.array([DIRECTIONS.get(arrow, (0, 0)) for arrow in grid.arrows])[actions[rows, columns]] * 0.6 * stride
    shades = np.where(np.ma.filled(image.norm(values[rows, columns]), 1) < 0.55, "white", "black")
    if len(rows):
        sizes: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "xy", "width": 0.06 * stride}
        axes.quiver(columns, rows, *moves.T, color=shades, pivot="middle", headwidth=4.5, **sizes)
    axes.locator_params(integer=True)
    axes.spines[:].set_visible(True)


def _draw_states(above: "Axes", problem: Problem | None, v: np.ndarray, policy: np.ndarray) -> None:
    below = split_off(above)
    states, shown = np.arange(len(v)), policy >= 0
    if problem and problem.legal is not None:
        shown &= problem.legal.any(axis=1)
    style: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": 4 if len(v) <= 200 else 1.5}
    style["rasterized"] = len(v) > 5000
    above.plot(states[shown], v[shown], **style)
    below.plot(states[shown], policy[shown], color="C1", **style)
    above.set(ylabel="value")
    below.set(xlabel="state", ylabel="action")
    below.locator_params(integer=True, min_n_ticks=1)
    if problem and (names := problem.state_labels) and len(names) <= MAX_NAMED_TICKS:
        below.set_xticks(range(len(names)), names, rotation=90 if len(names) > 6 else 0)
    if problem and (names := problem.action_labels) and len(names) <= MAX_NAMED_TICKS:
        below.set_yticks(range(len(names)), names, rotation=0)
    for axes in (above, below):
        axes.grid(alpha=0.25)
