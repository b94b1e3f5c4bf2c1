"""A softmax means the softmax at any size. Any other value that would pass for a right one stops the run."""

import pickle

import numpy as np
import pytest

import rlc
from rlc.project.build import compile_spec
from rlc.reference import Learner, SplitMix64
from tests.live_blackjack import live_blackjack

X = "Q[s] / temperature"
SOFTMAXES = [
    f"policy: exp({X}) / sum(exp({X}))",
    f"policy: exp({X})",
    f"policy: softmax({X})",
    f"policy: exp({X}) * (1 / sum(exp({X})))",
    f"policy: exp({X}) / mean(exp({X})) / count(Q[s])",
    f"policy: exp({X} - log(sum(exp({X}))))",
    f"policy: 2.718281828459045^({X})",
    "policy: exp(Q[s])^(1 / temperature)",
    f"let w = exp({X})\nlet Z = sum(w)\npolicy: w / Z",
    "def boltzmann(x, b) = exp(b * x) / sum(exp(x * b))\npolicy: boltzmann(Q[s], 1 / temperature)",
    f"policy: 0.75 * exp({X}) / sum(exp({X})) + 0.25 * softmax({X})",
    f"policy: mix(0.5, exp({X}), exp({X}))",
]
BANDIT = rlc.MDP.from_outcomes([[[(1, 0, r, True)] for r in (1, 2, 3)]])


def spec(*lines):
    return rlc.parse_spec("\n".join(lines))


def both_policies(algorithm, q, **params):
    """The probabilities of compiled code, and of the reference."""
    learner = rlc.Agent(algorithm, 1, len(q), params, q0=q)
    reference = Learner(algorithm, [[True] * len(q)], learner.params, SplitMix64(0))
    reference.tables["Q"] = {(0, a): float(value) for a, value in enumerate(q)}
    return learner.probabilities(0), reference.probabilities(0)


@pytest.mark.parametrize("policy", SOFTMAXES)
def test_a_softmax_neither_overflows_nor_vanishes(policy):
    for q, expected in [
        ([1, 10, 9], [0, 1, np.exp(-100)]),
        ([-19, -10, -10 - np.log(3) / 100], [0, 0.75, 0.25]),
        ([0, 0.01, 0], np.array([1, np.e, 1]) / (2 + np.e)),
    ]:
        for found in both_policies(spec(policy, "target: max"), q, temperature=0.01):
            np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("policy", SOFTMAXES[:3])
def test_a_temperature_may_decay_to_the_least_float(policy):
    for found in both_policies(spec(policy, "target: max"), [1, 10, 9], temperature=5e-324):
        assert list(found) == [0, 1, 0]


@pytest.mark.parametrize(
    "policy",
    ["(Q[s] < 5) * exp(1000 * Q[s])", "if Q[s] < 5 then exp(1000 * Q[s]) else 0", "(Q[s] < 5) * (Q[s] / 9)^900"],
)
def test_an_action_without_weight_does_not_set_the_scale(policy):
    for found in both_policies(spec(f"policy: {policy}", "target: max"), [2, 10, 2]):
        assert list(found) == [0.5, 0, 0.5]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["Q[s, a] = log(sum(exp(Q[s'])))"], 1000 + np.log(2)),
        (["Q[s, a] = log(mean(exp(-Q[s'])))"], -990 - np.log(3) + np.log1p(2 * np.exp(-10))),
        (["Q[s, a] = sum(Q[s'] * exp(9 * Q[s'])) / sum(exp(9 * Q[s']))"], 1000),
        (["let w = exp(max(Q[s']))", "let z = sum(exp(Q[s']))", "Q[s, a] = w / z"], 0.5),
        (["Q[s, a] = exp(max(Q[s'])) / (1 + exp(max(Q[s'])))"], 1),
        (["Q[s, a] = 2 + r * min(exp(Q[s']))"], 2),
        (["let huge = 1 + exp(Q[s', 0])", "Q[s, a] = 2 + huge * r"], 2),
        (["Q[s, a] = exp(Q[s', 0]) * exp(-Q[s', 1])"], np.exp(10)),
        (["Q[s, a] = log(min(exp(100 * Q[s'])))"], 99_000),
        (["Q[s, a] = log(min(exp(Q[s', b]) for b in actions(s')))"], 990),
        (["Q[s, a] = log(-min((Q[s'] - 999) * exp(Q[s'])))"], 990 + np.log(9)),
        (["Q[s, a] = count(exp(Q[s']) == max(exp(Q[s'])))"], 2),
        (["Q[s, a] = count(exp(-Q[s']) == exp(-Q[s', 1]))"], 1),
    ],
)
def test_exponentials_cancel_in_an_update_too(lines, expected):
    learner = rlc.Agent(spec("update {", *lines, "}"), 2, 3, q0=[[0, 0, 0], [1000, 990, 1000]])
    learner.update(0, 0, 0, 1, False)
    assert learner.q[0, 0] == pytest.approx(expected, rel=1e-4)


def test_a_weight_of_zero_does_not_hide_an_exponential_of_nan():
    learner = rlc.Agent(spec("update { Q[s, a] = (r > 0) * exp(r / r) }"), 1, 1)
    learner.update(0, 0, 0, 0, False)
    assert np.isnan(learner.q[0, 0])


def test_a_typed_softmax_learns_as_the_preset_does():
    options = {"runs": 4, "episodes": 3000, "params": {"temperature": 0.01, "alpha": 0.5}}
    typed, preset = (rlc.train(spec(p, "target: max"), "Taxi-v4", **options) for p in (SOFTMAXES[0], "policy: softmax"))
    assert typed.returns[:, -500:].mean() == pytest.approx(7.9, abs=0.4)
    assert preset.returns[:, -500:].mean() == pytest.approx(7.9, abs=0.4)


@pytest.mark.parametrize("policy", ["softmax", "mix(0, uniform(s), softmax(Q[s] / temperature))", SOFTMAXES[1][8:]])
def test_the_logarithm_of_a_probability_outlasts_the_probability(policy):
    learner = rlc.Agent(spec(f"policy: {policy}", "target: max"), 1, 2, {"temperature": 0.001}, q0=[1, 0])
    _, probabilities, logarithms = learner.replay(np.array([[0, 1, 0, 1, 0, 0]]), np.zeros(1))
    assert (probabilities[0], logarithms[0]) == (0, pytest.approx(-1000))


def test_weights_of_which_none_is_positive_are_uniform():
    for found in both_policies(spec("policy: Q[s]", "target: max"), [-1, 0]):
        assert list(found) == [0.5, 0.5]


def test_the_weight_of_a_mixture_is_held_from_0_to_1():
    for found in both_policies(
        spec("param e = 3", "policy: epsilon_greedy(Q[s], e / (step + 1))", "target: max"), [1, 0]
    ):
        assert list(found) == [0.5, 0.5]


@pytest.mark.parametrize(
    "policy",
    [
        "sqrt(Q[s] - 1)",
        "1 / Q[s]",
        "Q[s] / sum(Q[s])",
        "softmax(Q[s] / Q[s])",
        "epsilon_greedy(log(Q[s] - 1), epsilon)",
        "epsilon_greedy(Q[s], 0 / step)",
    ],
)
def test_a_weight_that_is_not_a_number_is_an_error(policy):
    algorithm = spec("target: max", f"policy: {policy}")
    for use in (lambda: rlc.Agent(algorithm, 1, 3).act(0), lambda: rlc.train(algorithm, BANDIT, runs=9, steps=10**12)):
        with pytest.raises(rlc.InputError, match=r"line 2 of the spec.* NaN") as error:
            use()
        assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)


def test_weights_that_fail_because_the_values_have_are_a_diverged_run():
    algorithm = spec("policy: softmax", "update { Q[s, a] = 1e200 * (Q[s, a] + r) }")
    with pytest.warns(rlc.DivergenceWarning):
        assert rlc.train(algorithm, BANDIT, runs=3, episodes=9).diverged.all()


@pytest.mark.parametrize("name", ["epsilon", "alpha"])
def test_a_schedule_that_becomes_nan_is_an_error(name):
    params = {name: "sqrt(1 - episode / 100)"}
    assert not rlc.train("q_learning", BANDIT, episodes=101, params=params).diverged.any()
    with pytest.raises(rlc.InputError, match=f"the schedule of {name}: its value is NaN"):
        rlc.train("q_learning", BANDIT, episodes=102, params=params)


@pytest.mark.parametrize(
    "line",
    [
        "update { Q[step, s, a] = r }",
        "update { Q[0, s, a] = r + Q[2 - step, s, a] }",
        "update { Q[0, s] = Q[sqrt(2 - step), s] }",
        "policy: greedy(Q[step, s])\nupdate { Q[0, s, a] = r }",
    ],
)
def test_a_member_out_of_range_is_an_error_with_its_line(line):
    algorithm = spec("table Q[3, s, a]", line)
    assert rlc.train(algorithm, BANDIT, runs=9, steps=3).steps.tolist() == [3] * 9
    with pytest.raises(rlc.InputError, match=r"line 2 of the spec, at `Q\[.*first index of Q is not from 0 to 2"):
        rlc.train(algorithm, BANDIT, runs=9, steps=4)
    learner = rlc.Agent(algorithm, 1, 3)
    with pytest.raises(rlc.InputError, match="line 2"):
        for _ in range(4):
            learner.update(0, learner.act(0), 1, 0, True)
    assert "line 2 of the spec" in compile_spec(algorithm)


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    "lines",
    [
        ["update { Q[0, s, a] = if step < 3 then max(Q[step, s]) else 7 }"],
        ["update { Q[0, s] = if step >= 3 then 7 else Q[step, s] }"],
        ["update { Q[0, s, a] = 7 + (step < 3 and Q[step, s, a] > 99) }"],
        ["update { Q[0, s, a] = 7 + max(Q[step + 3, s']) }"],
        ["let old = Q[step, s, a]", "update {", "if step < 3 { Q[0, s, a] = old } else { Q[0, s, a] = 7 }", "}"],
    ],
)
def test_a_member_in_a_branch_that_is_not_taken_is_no_error(lines):
    algorithm = spec("table Q[3, s, a]", *lines)
    assert rlc.train(algorithm, BANDIT, steps=9).tables["Q"].max() == 7
    assert rlc.verify(algorithm, only="kernel", examples=10)


def test_a_solver_whose_target_meets_a_fault_says_so():
    solver = spec("solve: value iteration", "target: sum(greedy(log(Q[s'])) * Q[s'])")
    with pytest.raises(rlc.NoFiniteValueError, match="line 2 of the spec"):
        rlc.solve(solver, "cliff")


def test_live_runs_meet_faults_as_compiled_ones_do():
    blackjack = rlc.mdp.resolve(live_blackjack)
    with pytest.raises(rlc.InputError, match="stops in run 0: line 1 of the spec"):
        rlc.train(spec("policy: 1 / Q[s]", "target: max"), blackjack, episodes=9)
    with pytest.warns(rlc.DivergenceWarning):
        assert rlc.train(spec("policy: softmax", "update { Q[s] = 1 / 0 }"), blackjack, episodes=999).diverged.all()


def test_a_number_in_place_of_one_schedule_holds_beside_another_in_live_runs():
    assert not rlc.train("glie_sarsa", live_blackjack, episodes=50, params={"alpha": 0}).q.any()


@pytest.mark.parametrize(
    "policy",
    [
        "exp(Q[s] / temperature) / max(sum(exp(Q[s] / temperature)), 1e-10)",
        "exp(Q[s] / temperature) / max(exp(Q[s] / temperature))",
        "greedy(exp(Q[s] / temperature))",
        "argmin(exp(-Q[s] / temperature))",
    ],
)
@pytest.mark.parametrize("shift", [0, -20])
def test_exponentials_keep_their_order(policy, shift):
    learner = rlc.Agent(
        rlc.parse_spec(f"target: max\npolicy: {policy}"), 1, 3, {"temperature": 0.01}, np.add([1, 10, 9], shift)
    )
    assert learner.probabilities(0) == pytest.approx([0, 1, 0])
    assert not shift or rlc.verify(learner.algorithm, only="policy", examples=20)


@pytest.mark.parametrize(
    "policy",
    [
        "argmax(Q[s] + sqrt(2 * log(state_visits) / N[s]))",
        "greedy(Q[s] + sqrt(log(step) / (N[s] + 1e-5)))",
        "greedy(Q[s] + 2 * sqrt(log(sum(N[s]))) / sqrt(N[s]))",
    ],
)
def test_the_textbooks_ucb_starts_before_its_bonus_has_a_value(policy):
    update = "update {\nN[s, a] += 1\nQ[s, a] += (r - Q[s, a]) / N[s, a]\n}"
    ucb = rlc.parse_spec(f"count N[s, a]\npolicy: {policy}\n{update}")
    bandit = rlc.MDP.from_outcomes([[[(1, 0, pay, True)] for pay in (0, 1, 0.2)]])
    tries = rlc.train(ucb, bandit, runs=20, steps=500).tables["N"][:, 0]
    assert (tries > 0).all() and (tries[:, 1] > 400).all()
    assert rlc.verify(ucb, only="kernel", examples=20)
