"""`rlc solve`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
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
from rlc.solving import report
from rlc.solving.solve import Solution, solve

MAX_ROWS, MAX_COLUMNS = 100, 60  # of a grid that is printed
MAX_STATES = 20  # that are listed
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
        problem, params = options.environment_and_settings(arguments)
        picture = None if arguments.plot is None else check_plot_path(arguments.plot, inputs())
        solution = solve(
            arguments.spec, problem, params=params, tolerance=arguments.tolerance, horizon=arguments.horizon
        )
    shown = solution.first_step()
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


def _as_json(solution: Solution) -> dict[str, Any]:
    mdp = solution.mdp
    labels = {name: getattr(mdp, name) for name in ("state_labels", "action_labels") if getattr(mdp, name)}
    numbers = {name: getattr(solution, name) for name in (*report.FIGURES, "horizon", "v", "policy", "q", "gains")}
    numbers |= {"step": 0} if solution.horizon else {}
    return {"solver": solution.name, "problem": mdp.name, "params": solution.params, **numbers, **labels}


def _summary(solution: Solution) -> str:
    settings = "".join(f", {name}={value:.12g}" for name, value in solution.params.items())
    figures = "\n".join(f"{title:14}{text}" for title, text in report.figures(solution).items())
    return "\n\n".join([report.heading(solution) + settings, figures, *_notes(solution)])


def _notes(solution: Solution) -> Iterator[str]:
    limit, gains = solution.mdp.max_episode_steps, solution.gains
    if solution.horizon:
        yield report.horizon_note(solution)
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
    text = "\n".join(" ".join(row) for row in report.arrows(solution, grid))
    return text if as_printed(text) == text else text.translate(_PLAIN_ARROWS)


def _states(solution: Solution) -> str:
    rows, count = report.first_states(solution, MAX_STATES)
    lines = aligned([report.STATE_TITLES, *rows], ">>>")
    if count > MAX_STATES:
        lines.append(f"... and {count - MAX_STATES:,} more states: see --plot and --json")
    return "\n".join(lines)
