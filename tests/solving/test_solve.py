"""Known optimal values, and the problems on which solvers are apt to go wrong."""

import _thread
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from numpy.testing import assert_allclose

import rlc
from rlc.mdp import tabulate
from rlc.solving.backups import Backups
from tests.solving.problems import SOLVERS

OPTIMAL = {  # at gamma = 0.9, 0.99 and 1, by linear programming
    "FrozenLake-v1": (0.068890905, 0.542025932, 14 / 17),
    "FrozenLake8x8-v1": (0.006411114, 0.414640362, 1),
    "CliffWalking-v1": (-7.458134172, -12.247897700, -13),
    "Taxi-v4": (-1.263323099, 6.327464315, 7.93),
}
SOFT = "solve: value iteration\nparam tau = 1 in (0, inf)\ntarget: tau * logsumexp(Q[s'] / tau)"
problem = cache(tabulate)


def go(s_next, reward):
    return [(1.0, s_next, reward, False)]


def end(reward):
    return [(1.0, 0, reward, True)]


@pytest.fixture(params=SOLVERS)
def solve(request):
    def solved(P, gamma=1, **options):
        mdp = P if isinstance(P, rlc.MDP) else rlc.MDP.from_outcomes(P)
        return rlc.solve(request.param, mdp, params={"gamma": gamma}, **options)

    return solved


@pytest.mark.parametrize("name", OPTIMAL)
def test_gymnasium_values_and_the_policies_that_reach_them(solve, name):
    for gamma, value in zip((0.9, 0.99, 1), OPTIMAL[name], strict=True):
        solution = solve(problem(name), gamma)
        assert solution.start_value == pytest.approx(value, abs=1e-8)
        assert rlc.evaluate(problem(name), solution.policy, gamma).start_value == pytest.approx(value, abs=1e-9)
        assert solution.policy_value == (pytest.approx(value, abs=1e-9) if gamma == 1 else None)
        assert (solution.error_bound is None) == (gamma == 1)


def test_the_first_greedy_policy_of_the_large_lake_is_worthless(solve):
    lake = problem("FrozenLake8x8-v1")
    assert rlc.evaluate(lake, solve(lake).q.round(9).argmax(axis=1), 1).start_value == 0


def test_the_gambler(solve):
    mdp = problem("gambler")
    solution = solve(mdp)
    assert_allclose(solution.v[[0, 25, 50, 75, 100]], [0, 0.16, 0.4, 0.64, 0], atol=1e-10)
    assert mdp.legal[np.arange(1, 100), solution.policy[1:100]].all()
    assert_allclose(rlc.evaluate(mdp, solution.policy, 1).v, solution.v, atol=1e-10)


@pytest.mark.parametrize("gamma", [0.5, 1])
def test_policy_iteration_stops_at_once_among_ties(gamma):
    solution = rlc.solve("policy_iteration", rlc.MDP.from_outcomes([[end(1), end(1)]]), params={"gamma": gamma})
    assert (solution.iterations, solution.v[0], solution.policy[0]) == (1, 1, 0)


def test_a_first_action_that_never_ends_does_not_hang(solve):
    solution = solve([[go(0, -1), end(-1)]])
    assert (solution.v[0], solution.policy[0], solution.q.tolist()) == (-1, 1, [[-2, -1]])


@pytest.mark.parametrize(
    ("P", "v", "policy"),
    [
        ([[go(0, 0), end(1)]], [1], [1]),  # the loop ties with the way out, but never collects
        ([[end(-1), go(0, 0)]], [0], [1]),  # resting for ever beats paying
        ([[go(0, 0), end(0)]], [0], [1]),
        ([[go(1, 1), go(0, 0)], [end(-2)]], [0, -2], [1, 0]),  # any finite horizon takes the 1 at its last step
        ([[go(1, 1), end(-5)], [go(0, -1)]], [-5, -6], [1, 0]),  # a swing between +1 and -1 has no total
        ([[go(1, 1), go(0, 0)], [go(0, -1)]], [0, -1], [1, 0]),
        ([[go(1, 3)], [go(1, 0)]], [3, 0], [0, 0]),  # an absorbing state in place of termination
        ([[go(1, 0), end(-3)], [go(1, -1)]], [-3, -np.inf], [1, 0]),  # a trap that can be avoided
        ([[[(1.0, 1, 1, True)]], [go(1, 1)]], [1, np.inf], [0, 0]),  # the row of a terminal state is never used
        ([[[(0.1, 0, 3, False), (0.3, 0, -1, False), (0.6, 0, 0, False)]]], [0], [0]),  # 0.1 * 3 > 0.3 in floats
    ],
)
def test_loops_without_a_discount(solve, P, v, policy):
    solution = solve(P)
    assert (solution.v.tolist(), solution.policy.tolist()) == (v, policy)
    assert solution.policy_value == solution.start_value == v[0]


@pytest.mark.parametrize(
    ("P", "why"),
    [
        ([[go(0, 1e-6), end(5)]], "gains reward for ever"),
        ([[go(1, 0), end(0)], [go(2, 3)], [go(1, -1)]], "gains reward for ever"),
        ([[go(0, -1)]], "no policy that surely ends"),
        ([[[(0.999, 0, 1, True), (0.001, 1, 0, False)]], [go(1, -1)]], "no policy that surely ends"),
        ([[go(1, 1)], [go(0, -1)]], "no policy that surely ends"),
    ],
)
def test_no_finite_value_is_a_named_error(solve, P, why):
    with pytest.raises(rlc.NoFiniteValueError, match=f"start state 0 .*{why}"):
        solve(P)


def test_a_shortcut_that_almost_never_works_does_not_spoil_the_values(solve):
    """Action 0 is one state nearer the end, or back at the start; always taking it would need 2^200 steps."""
    n = 200
    P = [[[(0.5, s + 1, -1, s == n - 1), (0.5, 0, -1, False)], go(n + s, -1)] for s in range(n)]
    P += [[[(1.0, s + 1, -1, s == n - 1)]] for s in range(n)]
    assert solve(P).start_value == pytest.approx(-2 * n, abs=1e-8)


def test_tied_routes_give_way_to_the_shortest(solve):
    maze = problem("dyna_maze")
    assert rlc.evaluate(maze, solve(maze).policy, 0.5).start_value == 0.5**13


def test_the_tolerance_bounds_the_error_and_not_the_last_change(solve):
    solution = solve([[go(0, 1)]], 0.99, tolerance=0.01)
    assert abs(solution.v[0] - 100) <= solution.error_bound <= 0.01


def test_a_discount_close_to_1_is_quick_and_honest_about_rounding(solve):
    gamma = 1 - 2.0**-30
    with pytest.warns(rlc.ToleranceWarning, match="rounding limits"):
        solution = solve([[end(1e6), go(0, 1)]], gamma)
    assert solution.v[0] == pytest.approx(2.0**30, rel=1e-12)
    assert solution.policy[0] == 1


@pytest.mark.parametrize("gamma", [0.99, 1])
@pytest.mark.parametrize("name", ["lake", "random"])
def test_large_problems_satisfy_the_bellman_equation(solve, name, gamma):
    """These get the unrolled sweeps. The lake's holes need padding, and the random problem a Krylov method."""
    if name == "lake":
        mdp = problem("FrozenLake-v1", desc=tuple(generate_random_map(72, 0.9, seed=1)))
    else:
        mdp = problem("random", states=6000, outcomes=2)
    solution = solve(mdp, gamma)
    own = rlc.evaluate(mdp, solution.policy, gamma)
    assert_allclose(own.v, solution.v, rtol=0, atol=1e-8)
    assert_allclose(own.q.max(axis=1), own.v, rtol=0, atol=1e-8)


def with_masks():
    """Each state lacks an action, and the last has none. Every pair ends one time in ten, there."""
    rng = np.random.default_rng(0)

    def outcomes():
        return [(0.3, s_next, rng.normal(), False) for s_next in rng.integers(80, size=3)] + [(0.1, 80, -1, True)]

    return rlc.MDP.from_outcomes([*({a: outcomes() for a in range(6) if a != s % 6} for s in range(80)), {}])


def with_goals():
    mdp = problem("random", states=200, actions=12, termination=0)
    return replace(mdp, terminated=mdp.next_state < 4)


SHARED_CHANGES = {
    "continuing": lambda: problem("random", states=200, actions=12, termination=0),
    "ending evenly": lambda: problem("random", states=200, actions=12),
    "masked": with_masks,
    "dense": lambda: problem("random", states=40, outcomes=40, termination=0),
    "unrolled": lambda: problem("random", states=300, actions=64, termination=0),
}
UNEVEN_CHANGES = {
    "goals": with_goals,
    "periodic": lambda: rlc.MDP.from_outcomes([[go((s + 1) % 70, s % 3), go((s + 35) % 70, -1)] for s in range(70)]),
    "separate loops": lambda: rlc.MDP.from_outcomes([[go(s, s / 70), go(s // 2, 1)] for s in range(70)]),
    "slow river": lambda: problem("river_swim", states=100),
}


@pytest.mark.parametrize("gamma", [0.9, 0.999])
@pytest.mark.parametrize("name", SHARED_CHANGES | UNEVEN_CHANGES)
def test_leaps_and_skipped_actions_keep_the_tolerance(solve, name, gamma):
    mdp = (SHARED_CHANGES | UNEVEN_CHANGES)[name]()
    optimal, acts = rlc.evaluate(mdp, solve(mdp, gamma, tolerance=1e-7).policy, gamma), mdp.legal.any(axis=1)
    assert_allclose(optimal.q.max(axis=1)[acts], optimal.v[acts], rtol=0, atol=1e-10)
    for tolerance in (1e-7, 0.1):
        solution = solve(mdp, gamma, tolerance=tolerance)
        assert solution.error_bound <= tolerance and not solution.v[~acts].any()
        assert_allclose(solution.v, optimal.v, rtol=0, atol=solution.error_bound + 1e-9)
        assert_allclose(solution.q, optimal.q, rtol=0, atol=solution.error_bound + 1e-9)
        assert name in UNEVEN_CHANGES or solution.iterations < 300  # however close gamma is to 1


def test_policy_iteration_improves_in_both_directions():
    assert rlc.solve("policy_iteration", problem("grid", size=30, walls=0)).iterations < 10


def test_a_target_that_does_not_pass_on_a_shared_change_takes_no_leap():
    spec, mdp = rlc.parse_spec("solve: value iteration\ntarget: max(Q[s']) / 2"), SHARED_CHANGES["continuing"]()
    halved = rlc.solve("value_iteration", mdp, params={"gamma": 0.45})
    assert_allclose(rlc.solve(spec, mdp, params={"gamma": 0.9}).q, halved.q, rtol=0, atol=1e-8)


def test_a_soft_target_without_a_discount():
    solution = rlc.solve(rlc.parse_spec(SOFT), rlc.MDP.from_outcomes([[go(0, -1), end(0)]]), params={"gamma": 1})
    assert solution.v[0] == pytest.approx(-np.log(1 - np.exp(-1)), abs=1e-8)


def test_a_soft_target_that_grows_for_ever_is_a_named_error():
    with pytest.raises(rlc.NoFiniteValueError, match="do not settle"):
        rlc.solve(rlc.parse_spec(SOFT), rlc.MDP.from_outcomes([[go(0, 0), go(0, 0)]]), params={"gamma": 1})


def test_a_target_that_is_nan_is_a_named_error():
    spec = rlc.parse_spec("solve: value iteration\ntarget: log(max(Q[s']))")
    with pytest.raises(rlc.NoFiniteValueError, match="NaN"):
        rlc.solve(spec, rlc.MDP.from_outcomes([[end(-1)]]))


@pytest.mark.parametrize("reward", [1e308, -1e308])
def test_values_that_overflow_are_a_named_error(solve, reward):
    with pytest.raises(rlc.NoFiniteValueError, match="overflow"):
        solve([[go(0, reward)]], 0.9)


def test_an_interrupt_comes_through_between_sweeps(monkeypatch):
    sweepers, noise = [], Backups.noise

    def interrupting(self):
        if self.sweeps >= 32:
            sweepers.append(self)
            _thread.interrupt_main()
        return noise(self)

    monkeypatch.setattr(Backups, "noise", interrupting)
    with pytest.raises(KeyboardInterrupt):
        rlc.solve("value_iteration", problem("FrozenLake8x8-v1"))
    assert sweepers[0].sweeps == 32


@pytest.mark.parametrize(
    ("spec", "env", "options", "message"),
    [
        ("q_learning", "cliff", {}, "learns from steps"),
        ("value_iteration", "Blackjack-v1", {}, "no faithful table"),
        ("value_iteration", "cliff", {"tolerance": 0}, "tolerance must be above 0"),
        ("value_iteration", "cliff", {"tolerance": float("nan")}, "tolerance must be a finite number"),
        ("value_iteration", "cliff", {"params": {"gamma": 1.1}}, r"gamma must be a number in \[0, 1\]"),
        ("policy_iteration", "cliff", {"params": {"gama": 1}}, "did you mean 'gamma'"),
    ],
)
def test_bad_arguments_are_refused_by_name(spec, env, options, message):
    with pytest.raises(rlc.InputError, match=message):
        rlc.solve(spec, env, **options)
