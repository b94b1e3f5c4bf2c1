"""A solution's display: its figures, and its policy."""

from rlc.notebook.markup import MAX_ROWS, Bundle, note, page, settings, table
from rlc.notebook.problems import fits, grid_table
from rlc.solving import report
from rlc.solving.solve import Solution


def display_solution(solution: Solution) -> Bundle:
    shown, mdp = solution.first_step(), solution.mdp
    if mdp.grid and fits(mdp.grid):
        policy = grid_table(report.arrows(shown, mdp.grid))
    else:
        policy = table(report.STATE_TITLES, *report.first_states(shown, MAX_ROWS))
    figures = table((), report.figures(shown).items())
    return page(report.heading(shown), settings(shown.params), figures, policy, note(report.horizon_note(shown)))
