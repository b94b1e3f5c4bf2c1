"""What the command line and a notebook both tell of a solution. One with a horizon comes as its `first_step`."""

import numpy as np

from rlc.mdp import Grid
from rlc.solving.solve import Solution

FIGURES = ("gain", "start_value", "iterations", "residual", "error_bound", "policy_value")
STATE_TITLES = ("state", "action", "value")


def heading(solution: Solution) -> str:
    mdp = solution.mdp
    return f"{solution.name} on {mdp.name} ({mdp.n_states:,} states, {mdp.n_actions:,} actions)"


def figures(solution: Solution) -> dict[str, str]:
    """Those that it has, by title."""
    found = {}
    for name in FIGURES:
        is_idle = name == "start_value" and solution.gain is not None  # differential values are measured from it
        if (value := getattr(solution, name)) is not None and not is_idle:
            found[name.replace("_", " ")] = f"{value:.{2 if name in ('residual', 'error_bound') else 9}g}"
    return found


def horizon_note(solution: Solution) -> str:
    return f"These are the values and actions at the first of {solution.horizon:,} steps." if solution.horizon else ""


def arrows(solution: Solution, grid: Grid) -> np.ndarray:
    return grid.marked(np.array(grid.arrows)[solution.policy])


def first_states(solution: Solution, most: int) -> tuple[list[tuple[str, str, str]], int]:
    """A row for each of the first reachable states, and the number of all that are reachable."""
    mdp, states = solution.mdp, np.flatnonzero(solution.mdp.reachable)
    state_names, action_names = mdp.state_labels or range(mdp.n_states), mdp.action_labels or range(mdp.n_actions)
    v = solution.v[states[:most]]
    pairs = zip(states, v if solution.gain is None else v.round(10) + 0.0, strict=False)
    return [(str(state_names[s]), str(action_names[solution.policy[s]]), f"{x:.6g}") for s, x in pairs], len(states)
