"""The properties of a solver spec."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rlc import ir
from rlc.backends.cache import kernels
from rlc.codegen import Variant
from rlc.codegen.variables import table_key
from rlc.reference import state_value
from rlc.solving.solve import solve
from rlc.verification.cases import Outcome, Problem
from rlc.verification.comparison import TOLERANCE, Comparison
from rlc.verification.optimality import MAX_GAMMA, SMALL_PROBLEM, look_ahead, rows
from rlc.verification.search import Check
from rlc.verification.strategies import Fixed, problems
from rlc.verification.subjects import public

_SLACK = 100  # on the usual tolerance, since sweeps stop near a fixed point and not at it


def checks(solver: ir.Solver, fixed: Fixed) -> Iterator[Check]:
    cases = problems(solver, fixed, SMALL_PROBLEM)
    yield Check("kernel", "the target equals the reference", cases, partial(_same_target, solver))
    solvable, solved = (cases, _solved_on_average) if solver.is_average else (cases.map(_discounted), _solved)
    yield Check("solution", "it satisfies the spec's Bellman equation", solvable, partial(solved, solver), 2)


def _discounted(problem: Problem) -> Problem:
    return replace(problem, params=problem.params | {"gamma": min(problem.params["gamma"], MAX_GAMMA)}, q0=None)


def _same_target(solver: ir.Solver, problem: Problem) -> None:
    built, numbers = kernels(solver, Variant("solver"), "checked"), problem.numbers(solver)
    given = {table_key("Q"): np.array(problem.q0), "legal": np.array(problem.legal), **built.program.numbers(numbers)}
    for s, row in rows(problem).items():
        found = public(built, "state_value", given | {"s": s})()
        Comparison("in the kernel").close("target", found, {(s,): state_value(solver, row, numbers)})


def _solved(solver: ir.Solver, problem: Problem) -> None:
    """A target that is no contraction may have no solution, and saying so is right."""
    built = kernels(solver, Variant("solver"), "checked")
    keywords = {built.program.spellings[name]: value for name, value in problem.params.items()}
    with nullcontext() if solver.is_greedy else suppress(ValueError, ArithmeticError):
        solution = solve(solver, problem.mdp(), params=problem.params)
        _check_equation(solver, problem, "in rlc.solve", solution.v, solution.q, solution.policy)
        _check_equation(solver, problem, "in the kernel", *built.module.solve(_table(problem), **keywords))


def _solved_on_average(solver: ir.Solver, problem: Problem) -> None:
    """The built module takes only problems with one gain, and may say that one mixes too slowly."""
    solution, endless = solve(solver, problem.mdp()), _restarting(problem)
    assert solution.gains is not None
    gains = dict(enumerate(solution.gains.tolist()))
    _check_gains(endless, gains, solution.q)
    _check_equation(
        solver, _charged(endless, gains, solution.q), "in rlc.solve", solution.v, solution.q, solution.policy
    )
    if np.ptp(solution.gains) < TOLERANCE:
        with suppress(ArithmeticError):
            v, q, policy, gain = kernels(solver, Variant("solver"), "checked").module.solve(_table(endless))
            _check_equation(solver, _charged(endless, dict.fromkeys(gains, gain), q), "in the kernel", v, q, policy)


def _table(problem: Problem) -> list[dict[int, list[tuple[Any, ...]]]]:
    return [{a: [each[:4] for each in pair] for a, pair in enumerate(state) if pair} for state in problem.outcomes]


def _restarting(problem: Problem) -> Problem:
    """The problem in which each termination leads to the start states instead."""
    starts = [(s, p) for s, p in enumerate(problem.mdp().start.tolist()) if p]

    def onward(outcome: Outcome) -> list[Outcome]:
        places = starts if outcome.terminated else [(outcome.s_next, 1.0)]
        return [outcome._replace(probability=outcome.probability * p, s_next=s, terminated=False) for s, p in places]

    outcomes = [[[new for each in pair for new in onward(each)] for pair in state] for state in problem.outcomes]
    return replace(problem, outcomes=outcomes)


def _check_gains(problem: Problem, gains: dict[int, float], q: np.ndarray) -> None:
    """No action leads on to a higher gain than its state has, and only those whose q is -inf to a lower one."""
    compare, scale = Comparison("in rlc.solve", "a step later"), _SLACK * max(1.0, *map(abs, gains.values()))
    for s, row in rows(problem, q).items():
        for a, value in row.items():
            ahead = sum(each.probability * gains[each.s_next] for each in problem.outcomes[s][a])
            if value > -np.inf or ahead >= gains[s]:
                compare.close("gains", gains[s], {(s,): ahead}, scale)
                compare.same(f"whether action {a} keeps the gain of state {s}", value > -np.inf, True)


def _charged(problem: Problem, gains: dict[int, float], q: np.ndarray) -> Problem:
    """The problem whose rewards are less their state's gain, without the actions that lower it."""
    outcomes = [
        [
            [each._replace(reward=each.reward - gains[s]) for each in pair if q[s, a] != -np.inf]
            for a, pair in enumerate(state)
        ]
        for s, state in enumerate(problem.outcomes)
    ]
    legal = [[bool(pair) for pair in state] for state in outcomes]
    return replace(problem, outcomes=outcomes, legal=legal)


def _check_equation(
    solver: ir.Solver, problem: Problem, where: str, v: np.ndarray, q: np.ndarray, policy: np.ndarray
) -> None:
    compare, found = Comparison(where, "after one more backup by the reference"), rows(problem, q)
    targets = {s: state_value(solver, row, problem.numbers(solver)) for s, row in found.items()}
    backed_up = look_ahead(problem, targets, problem.params.get("gamma", 1.0))
    scale = _SLACK * max(1.0, np.abs(v).max())
    for s, row in found.items():
        compare.close("v", v[s], {(s,): targets[s]}, scale)
        compare.close("q", list(row.values()), {(s, a): backed_up[s][a] for a in row}, scale)
        compare.close("the value of the policy's action in state ", q[s, policy[s]], {(s,): max(row.values())}, scale)
