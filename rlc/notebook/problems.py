"""A problem's display: its map, or its sizes."""

import numpy as np

from rlc.mdp import MDP, Grid, Problem
from rlc.notebook.markup import Bundle, escaped, note, page, table
from rlc.support.wording import counted

MAX_SIDE = 50  # of a map that is shown
_COLOURS = {"#": "#555", "G": "#f0c93a", "X": "#e1a09b", "S": "#a8d0f0"}
_LEGEND = {"S": "start", "G": "goal", "X": "hole or cliff", "#": "wall"}
_CELL = "width:1.7em;height:1.7em;padding:0;text-align:center;color:#000;border:1px solid #ccc"


def display_problem(problem: Problem) -> Bundle:
    limit = note(f"An episode has at most {counted(problem.max_episode_steps or 0, 'step')}.")
    limit = limit if problem.max_episode_steps else ""
    if problem.seats:
        rows = [(player, *_sizes(seat)) for player, seat in enumerate(problem.seats)]
        return page(problem.name, table(("player", "states", "actions"), rows), limit)
    changes = note(
        f"It changes after step {', '.join(f'{step:,}' for step in problem.changes[:10])}." if problem.changes else "",
        "It differs from run to run." if problem.differs_by_run else "",
        "It is stepped live, from Python." if problem.live else "",
    )
    return page(problem.name, table(("states", "actions"), [_sizes(problem)]), _map(problem), limit, changes)


def _sizes(problem: Problem) -> tuple[str, str]:
    return str(problem.coding or f"{problem.n_states:,}"), f"{problem.n_actions:,}"


def _map(problem: Problem) -> str:
    if not (isinstance(problem, MDP) and (grid := problem.grid)):
        return ""
    if not fits(grid):
        return note(f"The map, of {grid.shape[0]:,} x {grid.shape[1]:,} cells, is too large to show.")
    return grid_table(grid.marked(np.where(problem.start > 0, "S", "")))


def fits(grid: Grid) -> bool:
    return max(grid.shape) <= MAX_SIDE


def grid_table(marks: np.ndarray) -> str:
    """With a legend."""

    def cell(mark: str) -> str:
        return f'<td style="{_CELL};background:{_COLOURS.get(mark, "#fff")}">{escaped(mark)}</td>'

    cells = {mark: cell(mark) for mark in np.unique(marks).tolist()}
    rows = "".join(f"<tr>{''.join(map(cells.__getitem__, row))}</tr>" for row in marks.tolist())
    legend = ", ".join(f"{mark} {meaning}" for mark, meaning in _LEGEND.items() if mark in cells)
    return f'<table style="border-collapse:collapse">{rows}</table>{note(legend)}'
