"""The shipped specs: their claims, their table in the docs, and what no claim can say of them."""

import re
from pathlib import Path

import numpy as np
import pytest

import rlc
from rlc.cli import main
from rlc.project import shipped_specs

SPECS = {name: rlc.load(path) for name, path in shipped_specs().items()}
OTHER_RANGES = {
    "dyna_q_plus": (0, 1.2),
    **dict.fromkeys(("advantage_learning", "differential_q_learning", "rvi_q_learning"), (-1, 1)),
}
# These start from optimistic or random values.
EXPLORERS = ("delayed_q_learning", "r_max", "ucb_hoeffding", "ucbvi", "bootstrapped_q_learning", "psrl")
ESTIMATORS = [name for name, spec in SPECS.items() if getattr(spec, "estimates_return", False)]


@pytest.mark.parametrize("name", SPECS)
def test_a_spec_cites_its_source_and_its_claims_hold(name):
    assert re.search(r"\(\d{4}\)", SPECS[name].summary)
    assert SPECS[name].claims
    assert main(["verify", SPECS[name].path, "--only", "claims", "--examples", "20"]) == 0


def test_the_docs_list_every_spec_with_its_defaults():
    page = (Path(__file__).parents[2] / "docs/specs.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| \[`(\w+)`\].*\|(.*)\|$", page, re.MULTILINE)
    listed = {name: {key: float(x) for key, x in re.findall(r"`(\w+)` (-?[\d.]+)", cell)} for name, cell in rows}
    usual = ("alpha", "gamma", "epsilon")
    assert listed == {name: {k: v for k, v in spec.defaults.items() if k not in usual} for name, spec in SPECS.items()}


def test_in_double_q_learning_the_learner_chooses_and_the_other_table_evaluates():
    agent, outcomes = rlc.Agent("double_q_learning", 3, 2, {"alpha": 1, "gamma": 1}), set()
    for _ in range(20):
        agent.tables["Q"][:] = 0
        agent.tables["Q"][:, 1] = [[4, 1], [2, 8]]
        agent.update(0, 0, 0, 1, False)
        outcomes.add(tuple(agent.tables["Q"][:, 0, 0]))
    assert outcomes == {(2, 0), (0, 1)}


def test_maxmin_moves_one_table_to_the_best_of_the_minima():
    agent = rlc.Agent("maxmin_q_learning", 3, 2, {"alpha": 1, "gamma": 1})
    agent.tables["Q"][:, 1] = [[9, 3], [2, 7], [5, 5], [6, 4]]
    agent.update(0, 0, 1, 1, False)
    assert sorted(agent.tables["Q"][:, 0, 0]) == [0, 0, 0, 4]


@pytest.mark.parametrize(("tries", "action"), [([0, 5], 0), ([9, 0], 1), ([9, 1], 1), ([9, 2], 0)])
def test_ucb_acts_on_the_bound(tries, action):
    # 1 + sqrt(ln 10 / 9) = 1.506 is below sqrt(ln 10) = 1.517, and 1 + sqrt(ln 11 / 9) is above sqrt(ln 11 / 2).
    agent = rlc.Agent("ucb_q_learning", 3, 2)
    agent.q[0], agent.tables["N"][0] = [1, 0], tries
    assert agent.probabilities(0)[action] == 1


def test_speedy_q_learning_counts_each_change_of_the_next_state_once():
    agent = rlc.Agent("speedy_q_learning", 3, 2, {"gamma": 0.5})
    agent.update(1, 0, 8, 2, True)
    for _ in range(100):
        agent.update(0, 0, 0, 1, False)
    assert agent.q[0, 0] == pytest.approx(4, abs=0.05)


@pytest.mark.sampled(6)
@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name not in EXPLORERS])
def test_the_defaults_learn_values_that_a_return_could_have(name):
    """No return on the lake is below 0 or above 1. Some rules differ on purpose: by a bonus, or in what they learn."""
    low, high = OTHER_RANGES.get(name, (0, 1))
    q = rlc.train(name, "FrozenLake-v1", runs=16, episodes=500).q
    assert low - 0.01 <= q.min() < q.max() <= high + 0.01


def test_speedy_q_learning_stays_near_the_optimal_values_where_many_states_lead_to_each():
    assert rlc.train("speedy_q_learning", "random", runs=16, episodes=20_000).q_error().max() < 10


def test_specs_cite_the_rules_that_they_have():
    assert "Ganger" not in SPECS["double_expected_sarsa"].source
    assert "Singh" not in SPECS["glie_monte_carlo"].source


def test_a_given_next_action_is_the_one_that_is_learned_from():
    agent = rlc.Agent("sarsa", 3, 2, {"alpha": 1, "gamma": 1}, q0=np.array([[0, 0], [9, 2], [0, 0.0]]))
    agent.update(0, 0, 0, 1, False, next_action=1)
    assert (agent.q[0, 0], agent.act(1)) == (2, 1)
