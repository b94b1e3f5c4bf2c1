"""What a fit's values and likelihood rest on."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rlc
from rlc.cli import main

COLUMNS = ["state", "action", "reward", "next_state", "terminated"]
# State 1 has no data for action 1, whose initial 0 would hide the -10.
ROWS = [(0, 0, -1, 1, False), (1, 0, -10, 2, True), (0, 1, -5, 2, True)] * 100
LOG = pd.DataFrame(ROWS, columns=COLUMNS)
PARAMS = {"alpha": 0.5, "gamma": 1}


@pytest.mark.sampled(2)
@pytest.mark.parametrize("name", ["q_learning", "expected_sarsa", "double_q_learning", "dyna_q", "watkins_q_lambda"])
@pytest.mark.parametrize("options", [{}, {"n_actions": 3}, {"q0": 7}])
def test_no_value_rests_on_a_pair_without_data(name, options):
    result = rlc.fit(name, LOG, params=PARAMS, **options)
    assert result.q[0, :2] == pytest.approx([-11, -5]) and result.policy.tolist() == [1, 0, -1]
    assert np.array_equal(result.errors, rlc.fit(name, LOG, params=PARAMS, covered_only=True, **options).errors)


def test_a_next_action_that_was_never_taken_enters_no_max():
    cut = pd.DataFrame([(0, 0, -1, 1, False, 1)], columns=[*COLUMNS, "next_action"])
    assert rlc.fit("q_learning", pd.concat([LOG, cut]), params=PARAMS).q[0] == pytest.approx([-11, -5])


def test_a_rule_that_only_remembers_a_row_rests_on_data_too():
    assert rlc.fit("speedy_q_learning", LOG, params={"gamma": 1}).q[0] == pytest.approx([-11, -5], abs=0.2)


def test_preferences_are_those_of_the_learner_online():
    log = pd.DataFrame([(0, 0, 1, 1, True)] * 21, columns=COLUMNS)
    assert rlc.fit("actor_critic", log, n_actions=2, params={"beta": 0.5}).q[0] == pytest.approx(
        [1.06, -1.06], abs=0.01
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("policy: softmax\nupdate { Q[s, a] += alpha * (1 - mu[s, a]) * (r - Q[s, a]) }", [2, 0]),
        ("target: max\nupdate { Q[s, a] += alpha * (1 - pi[s, a]) * delta }", [2, 0]),
        ("update { Q[s] += alpha * ((if actions(s) == a then r else -r) - Q[s]) }", [4, -4]),
    ],
)
def test_a_rule_that_weighs_or_changes_the_other_actions_has_them_all(text, expected):
    log = pd.DataFrame([(0, 0, 8, 1, True)], columns=COLUMNS)
    assert rlc.fit(rlc.parse_spec(text), log, n_actions=2, params={"alpha": 0.5}).q[0].tolist() == expected


def test_a_policy_that_is_written_as_a_draw_has_its_likelihood():
    spec = rlc.parse_spec("target: max\npolicy: sample(softmax(Q[s]))")
    result = rlc.fit(spec, pd.DataFrame([(0, 0, 2, 1, True), (0, 1, 0, 1, True)], columns=COLUMNS), params=PARAMS)
    assert result.log_likelihood == pytest.approx(math.log(0.5 / (1 + math.e)))


def test_a_policy_without_a_formula_has_values_but_no_likelihood(tmp_path, capsys):
    (spec := tmp_path / "noisy.rlc").write_text("target: max\npolicy: argmax(Q[s] + normal(s))\n")
    LOG.to_csv(log := tmp_path / "log.csv")
    result = rlc.fit(spec, log, params=PARAMS)
    assert result.q[0] == pytest.approx([-11, -5])
    assert result.probabilities is None and result.log_probabilities is None
    with pytest.raises(rlc.InputError, match=r"noisy gives no likelihood: .* no formula"):
        _ = result.log_likelihood
    assert main(["fit", str(spec), str(log)]) == 0
    assert "log-likelihood  none: the policy acts on random numbers" in capsys.readouterr().out
    assert main(["fit", str(spec), str(log), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["log_likelihood"] is None and "no formula" in facts["no_likelihood"]


def test_the_likelihood_is_that_of_the_learner_online():
    learner, expected = rlc.Agent("q_learning", 3, 2, PARAMS), []
    for row in ROWS:
        expected.append(learner.probabilities(row[0])[row[1]])
        learner.update(*row)
    result = rlc.fit("q_learning", LOG, params=PARAMS)
    assert result.probabilities == pytest.approx(expected)
    assert result.log_likelihood == pytest.approx(np.log(expected).sum())
    assert rlc.fit("q_learning", LOG, params=PARAMS, covered_only=True).probabilities[1] == 1 != expected[1]


@pytest.mark.parametrize("name", ["q_learning", "dyna_q"])
def test_the_agent_has_the_fitted_values_and_can_try_the_rest(name, tmp_path):
    result = rlc.fit(name, LOG, params=PARAMS)
    result.agent.save(tmp_path / "agent.npz")
    for agent in (result.agent, rlc.Agent.load(tmp_path / "agent.npz")):
        assert np.array_equal(agent.q, result.q)
        assert agent.update(1, 1, -2, 2, True) == -2 and agent.q[1, 1] < 0
    assert result.q[1, 1] == 0


def test_episodes_that_stop_in_a_state_without_data_are_reported(tmp_path, capsys):
    (path := tmp_path / "log.csv").write_text("s,a,r,sp,terminated\n0,0,1,1,0\n0,0,1,2,1\n0,0,1,0,0\n")
    assert main(["fit", "q_learning", str(path)]) == 0
    assert "1 of the episodes stop in a state without data" in capsys.readouterr().out


@pytest.mark.parametrize("gap", [1000, 5000])
def test_a_very_unlikely_choice_has_a_finite_log_likelihood(gap):
    spec = rlc.parse_spec("target: max\npolicy: softmax")
    result = rlc.fit(spec, LOG[2:3], params={"temperature": 0.5}, q0=[[gap / 2, 0], [0, 0], [0, 0]], n_actions=2)
    assert (result.log_likelihood, result.summary()["impossible_actions"]) == (-gap, 0)


def test_a_choice_that_the_policy_rules_out_is_impossible():
    result = rlc.fit("q_learning", LOG[2:3], params={"epsilon": 0}, q0=[[1, 0], [0, 0], [0, 0]], n_actions=2)
    assert (result.log_likelihood, result.summary()["impossible_actions"]) == (-math.inf, 1)


def test_weights_that_are_no_numbers_name_the_data_row():
    spec = rlc.parse_spec("target: max\npolicy: sqrt(Q[s] + 1) / sum(sqrt(Q[s] + 1))")
    interleaved = pd.DataFrame(
        [(0, 0, 0, 1, False, "a"), (0, 1, 0, 2, True, "b"), (1, 0, 0, 0, False, "a"), (0, 0, -9, 2, True, "a")],
        columns=[*COLUMNS, "episode"],
    )
    with pytest.raises(rlc.InputError, match="the DataFrame, data row 2: "):
        rlc.fit(spec, interleaved, params=PARAMS)


def test_weights_that_fail_because_the_values_have_diverged_are_a_divergence():
    spec = rlc.parse_spec("policy: softmax\ntarget: max\nupdate { Q[s, a] += 1e200 * delta }")
    with pytest.warns(rlc.DivergenceWarning):
        result = rlc.fit(spec, LOG)
    assert result.diverged and math.isnan(result.log_likelihood) and np.isnan(result.probabilities).all()


@pytest.mark.parametrize("victim", ["log.csv", "rule.rlc", "link.csv"])
def test_no_output_replaces_the_log_or_the_spec(victim, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    LOG.to_csv("log.csv")
    Path("rule.rlc").write_text("target: max\n")
    Path("link.csv").symlink_to("log.csv")
    before = Path(victim).read_bytes()
    assert main(["fit", "rule.rlc", "log.csv", "--out", f"./{victim}"]) == 2
    assert "would replace" in capsys.readouterr().err
    result = rlc.fit("rule.rlc", "log.csv")
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(rlc.InputError, match="would replace"):
        result.to_csv(tmp_path / victim)
    assert (tmp_path / victim).read_bytes() == before
