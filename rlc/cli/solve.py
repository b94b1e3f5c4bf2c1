"""`rlc solve`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rlc.cli import options
from rlc.cli.encoding import as_printed
from rlc.cli.inputs import watched_inputs
from rlc.cli.status import DONE
from rlc.cli.terminal import working
from rlc.cli.text import aligned
from rlc.plots.maps import plot_values
from rlc.plots.pictures import check_plot_path
from rlc.solving.solve import Solution, solve

MAX_ROWS, MAX_COLUMNS = 100, 60  # of a grid that is printed
MAX_STATES = 20  # that are listed
SUMMARY = ("gain", "start_value", "iterations", "residual", "error_bound", "policy_value")
_PLAIN_ARROWS = str.maketrans("↑→↓←", "^>v<")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("spec", nargs="?", default="value_iteration", metavar="SPEC", help="a solver; default: value_iteration")
    options.add_environment(parser)
    options.add_settings(parser)
    add("--horizon", type=int, metavar="N", help="count only so many steps, and show the first; default: no limit")
    add("--tolerance", type=float, default=1e-8, metavar="X", help="the largest error of a value; default: 1e-8")
    add("--plot", metavar="FILE", help="draw the values and the policy, as .png, .svg or .pdf")
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    with working(), watched_inputs(arguments, [arguments.spec]) as inputs:
        problem, params = options.environment(arguments), options.settings(arguments)
        picture = None if arguments.plot is None else check_plot_path(arguments.plot, inputs())
        solution = solve(
            arguments.spec, problem, params=params, tolerance=arguments.tolerance, horizon=arguments.horizon
        )
    shown = _first_step(solution)
    try:
        if arguments.json:
            options.print_json(_as_json(shown))
        else:
            print(_summary(shown), _policy(shown), sep="\n\n")
    finally:  # even if the reader, such as `head`, has gone
        if picture:
            note = f", at the first of {shown.horizon:,} steps" if shown.horizon else ""
            plot_values(shown.mdp, shown.v, shown.policy, picture, note)
    if picture and not arguments.json:
        print(f"\nSaved {picture}")
    return DONE


def _first_step(solution: Solution) -> Solution:
    if solution.horizon is None:
        return solution
    return replace(solution, v=solution.v[0], _q=lambda: solution.q[0], policy=solution.policy[0])


def _as_json(solution: Solution) -> dict[str, Any]:
    mdp = solution.mdp
    labels = {name: getattr(mdp, name) for name in ("state_labels", "action_labels") if getattr(mdp, name)}
    numbers = {name: getattr(solution, name) for name in (*SUMMARY, "horizon", "v", "policy", "q", "gains")}
    numbers |= {"step": 0} if solution.horizon else {}
    return {"solver": solution.name, "problem": mdp.name, "params": solution.params, **numbers, **labels}


def _summary(solution: Solution) -> str:
    mdp = solution.mdp
    settings = "".join(f", {name}={value:.12g}" for name, value in solution.params.items())
    lines = [f"{solution.name} on {mdp.name} ({mdp.n_states:,} states, {mdp.n_actions:,} actions){settings}", ""]
    for name in SUMMARY:
        is_idle = name == "start_value" and solution.gain is not None  # differential values are measured from it
        if (value := getattr(solution, name)) is not None and not is_idle:
            digits = 2 if name in ("residual", "error_bound") else 9
            lines.append(f"{name.replace('_', ' '):14}{value:.{digits}g}")
    return "\n\n".join(["\n".join(lines), *_notes(solution)])


def _notes(solution: Solution) -> Iterator[str]:
    limit, gains = solution.mdp.max_episode_steps, solution.gains
    if solution.horizon:
        yield f"These are the values and actions at the first of {solution.horizon:,} steps."
    elif limit:
        keep = f"{'' if gains is None else 'value_iteration with '}--horizon {limit}"
        yield f"These are values without the time limit of {limit:,} steps: {keep} keeps it."
    if gains is not None:
        yield "The gain is the reward per step, with a new start after each termination. Values are differential."
        met = gains[solution.mdp.reachable]
        if not np.isclose(met.min(), met.max()):
            yield f"The gain differs between states, from {met.min():.6g} to {met.max():.6g}: see --json."


def _policy(solution: Solution) -> str:
    grid = solution.mdp.grid
    if grid is None:
        return _states(solution)
    if grid.shape[0] > MAX_ROWS or grid.shape[1] > MAX_COLUMNS:
        return "The grid is too large to print: see --plot and --json."
    arrows = np.array(grid.arrows)[solution.policy].reshape(grid.shape)
    cells = np.select([grid.walls, grid.goals, grid.hazards], ["#", "G", "X"], arrows)
    text = "\n".join(" ".join(row) for row in cells)
    return text if as_printed(text) == text else text.translate(_PLAIN_ARROWS)


def _states(solution: Solution) -> str:
    mdp = solution.mdp
    states = np.flatnonzero(mdp.reachable)
    state_names, action_names = mdp.state_labels or range(mdp.n_states), mdp.action_labels or range(mdp.n_actions)
    rows, v = [("state", "action", "value")], solution.v if solution.gain is None else solution.v.round(10) + 0.0
    for s in states[:MAX_STATES]:
        rows.append((str(state_names[s]), str(action_names[solution.policy[s]]), f"{v[s]:.6g}"))
    lines = aligned(rows, ">>>")
    if len(states) > MAX_STATES:
        lines.append(f"... and {len(states) - MAX_STATES:,} more states: see --plot and --json")
    return "\n".join(lines)
