import csv
import io
import json
import math

import duckdb
import numpy as np
import pandas as pd
import pytest

import rlc
from rlc.cli import main
from tests.training.drivers import agent

HALVES = {"alpha": 0.5, "gamma": 0.5}
HEADER = "state,action,reward,next_state,terminated"
WALK = f"{HEADER}\nhome,walk,1.5,park,no\npark,rest,4,,yes\nhome,walk,1.5,park,no\npark,walk,-2,home,no\n"


def frame(header, *rows):
    return pd.read_csv(io.StringIO("\n".join([header, *rows])))


def fit(name, header, *rows, **options):
    return rlc.fit(name, frame(header, *rows), **{"params": HALVES} | options)


def recorded(name, params, steps=400):
    """An agent, the log of its life with time limits and self-loops, and its errors."""
    rng, learner, s, rows, errors = np.random.default_rng(1), agent(name, 3, 2, params), 0, [], []
    for step in range(steps):
        terminated = bool(rng.random() < 0.1 or step == steps - 1)
        truncated = bool(rng.random() < 0.05 and not learner.algorithm.needs_next_action)
        rows.append((s, learner.act(s), rng.normal(), int(rng.integers(3)), terminated, truncated))
        errors.append(learner.update(*rows[-1]))
        s = 0 if terminated or truncated else rows[-1][3]
    return learner, pd.DataFrame(rows, columns=[*HEADER.split(","), "truncated"]), errors


@pytest.mark.sampled(2)
@pytest.mark.parametrize("name", ["q_learning", "sarsa", "sarsa_lambda", "monte_carlo"])
def test_an_agents_log_gives_back_its_table_and_errors(name):
    learner, log, errors = recorded(name, HALVES)
    result = rlc.fit(name, log, params=HALVES)
    assert np.array_equal(result.q, learner.q) and np.array_equal(result.errors, errors, equal_nan=True)
    assert np.array_equal(result.counts, pd.crosstab(log.state, log.action))
    assert (result.episodes, len(result.cut_rows)) == ((log.terminated | log.truncated).sum(), 0)


def test_an_action_is_scored_by_the_policy_that_chose_it():
    """Sarsa picks a' before its update, which on a self-loop or with a trace can change what is greedy."""
    params = HALVES | {"epsilon": 0}
    assert rlc.fit("sarsa_lambda", recorded("sarsa_lambda", params)[1], params=params).probabilities.min() == 0.5


def test_a_worked_log():
    result = fit("q_learning", WALK, params=HALVES | {"epsilon": 0.2})
    assert (result.state_labels, result.action_labels) == (("home", "park"), ("rest", "walk"))
    assert result.errors.tolist() == [1.5, 4, 1.75, -1.1875]
    assert result.q.tolist() == [[0, 1.625], [2, -0.59375]]
    assert result.covered.tolist() == [[False, True], [True, True]]
    assert result.log_likelihood == pytest.approx(math.log(0.5 * 0.5 * 0.9 * 0.1))
    assert result.cut_rows.tolist() == [3]


def test_every_kind_of_source_gives_the_same_fit(tmp_path):
    data = frame(WALK)
    duckdb.from_df(data).write_parquet(str(tmp_path / "log.parquet"))
    (tmp_path / "log.csv").write_text(WALK)
    spreadsheet = "\ufeffMy walks\n\n" + WALK.replace(",", ";").replace(".", ",").replace("state", "State")
    (tmp_path / "sheet.csv").write_text(spreadsheet.replace("\n", "\r\n;;;;\r\n"), encoding="utf-8", newline="")
    for source in [*tmp_path.iterdir(), data.astype({"state": "category"})]:
        assert rlc.fit("q_learning", source, params=HALVES).q.tolist() == [[0, 1.625], [2, -0.59375]]


@pytest.mark.parametrize("name", ["sarsa_lambda", "monte_carlo"])
@pytest.mark.parametrize(
    "log",
    [
        (HEADER, "0,0,2,1,0", "2,0,8,0,1"),  # the chain of states breaks
        (f"{HEADER},episode", "0,0,2,2,0,7", "2,0,8,0,1,8"),  # it happens not to, but the episode changes
    ],
)
def test_nothing_crosses_an_unflagged_end_and_no_episode_is_lost(name, log):
    result = fit(name, *log)
    assert (result.q[:, 0].tolist(), result.episodes, result.cut_rows.tolist()) == ([1, 0, 4], 2, [0])


def test_the_logs_last_episode_is_learned_and_bootstrapped():
    assert fit("monte_carlo", HEADER, "0,0,1,1,0", "1,0,2,2,0", q0=4).q[:, 0].tolist() == [3.5, 4, 4]


def test_interleaved_episodes_are_taken_apart():
    rows = ["0,0,0,1,0,b", "2,1,0,1,0,a", "1,0,4,0,1,b", "1,1,8,0,1,a", "0,1,0,1,0,b", "1,1,2,0,1,b"]
    apart = [0, 2, 1, 3, 4, 5]  # b comes back as a third episode, after a
    mixed = fit("sarsa_lambda", f"{HEADER},episode", *rows)
    plain = fit("sarsa_lambda", HEADER, *(rows[i][:-2] for i in apart))
    assert np.array_equal(mixed.q, plain.q) and np.array_equal(mixed.errors[apart], plain.errors)
    assert mixed.q[0, 0] > 0 and (mixed.episodes, len(mixed.cut_rows)) == (3, 0)


def test_a_logged_next_action_serves_where_the_next_row_cannot():
    q0 = [[0, 0], [4, 8]]
    result = fit("sarsa", f"{HEADER},next_action", "0,0,0,1,0,0", "1,1,8,0,1,", "0,1,0,1,0,0", q0=q0)
    assert (result.q[0].tolist(), result.cut_rows.tolist()) == ([1, 1], [0, 2])


DONE = "state,action,reward,next_state,done"
UNCLEAR = ("1,0,4,0,1", "0,0,0,0,0", "0,0,1,1,1")


def test_done_alone_is_refused_where_it_may_be_a_time_limit():
    with pytest.raises(rlc.InputError, match=r"data row 1: 'done' is ambiguous.*--done terminated"):
        fit("q_learning", DONE, *UNCLEAR)
    assert fit("q_learning", DONE, "0,0,1,1,1", q0=4).q[0, 0] == 2.5  # nothing ever acts in state 1


@pytest.mark.parametrize(
    ("extra", "cells", "options", "expected"),
    [
        ("", ("", "", ""), {"done": "terminated"}, 0.5),
        ("", ("", "", ""), {"done": "truncated"}, 1),
        ("", ("", "", ""), {"max_episode_steps": 2}, 1),
        ("", ("", "", ""), {"max_episode_steps": 3}, 0.5),
        (",timeout", (",0", ",0", ",1"), {}, 1),
        (",truncated", (",0", ",1", ",1"), {}, 0.5),  # done leaves out time limits, so both are set
        (",terminated", (",1", ",0", ",0"), {}, 1),
    ],
)
def test_what_done_means(extra, cells, options, expected):
    result = fit("q_learning", DONE + extra, *map(str.__add__, UNCLEAR, cells), **options)
    assert (result.q[0, 0], len(result.cut_rows)) == (expected, 0)


@pytest.mark.parametrize("big", [5_000_000, 2**63 - 2])
@pytest.mark.parametrize("before", [0, 60])
def test_sparse_ids_become_labels_with_every_digit(big, before):
    result = fit("q_learning", HEADER, *["9,0,0,9,1"] * before, f"{big},0,2,{big + 1},0", f"{big + 1},0,4,9,1")
    assert result.state_labels == ("9", str(big), str(big + 1)) and result.q[:, 0].tolist() == [0, 1, 2]


def test_ids_that_passed_through_floats_match_or_are_refused(tmp_path):
    """pandas makes floats of a column of integers that has a gap."""
    for big in (5_000_000, 2**60):
        data = frame(HEADER, f"{big},0,2,{big + 1},0", f"{big + 1},0,4,,1")
        data.to_csv(tmp_path / "log.csv")
        for source in (data, tmp_path / "log.csv"):
            if big < 2**53:
                assert rlc.fit("sarsa", source).state_labels == (str(big), str(big + 1))
            else:
                with pytest.raises(rlc.InputError, match=r"data row 1.*an id with all its digits"):
                    rlc.fit("sarsa", source)


@pytest.mark.parametrize("slip", ["Café", "café.", "ｃafé"])
def test_one_label_typed_in_two_ways_is_never_two_states_unasked(slip):
    rows = ["café,go,1,cafe\u0301,0", f"café,go,1,{slip},1"]
    assert fit("q_learning", HEADER, rows[0]).state_labels == ("café",)
    with pytest.raises(rlc.InputError, match=f"data row 2: next_state is '{slip}', but must be spelt 'café'"):
        fit("q_learning", HEADER, *rows)
    assert len(fit("q_learning", HEADER, *rows, labels=True).state_labels) == 2


def test_booleans_serve_as_rewards_and_actions():
    assert fit("q_learning", HEADER, "0,True,True,0,1", "0,False,False,0,1").q.tolist() == [[0, 0.5]]


def test_only_logged_actions_exist_unless_more_are_declared():
    rows = ("1,1,-4,0,1", "1,2,-4,0,1", "0,1,0,1,0")
    by_index, by_label = fit("q_learning", HEADER, *rows), fit("q_learning", HEADER, *rows, labels=True)
    assert by_index.q[0, 1] == by_label.q[0, 0] == -0.5 and by_index.log_likelihood == by_label.log_likelihood
    declared = fit("q_learning", HEADER, *rows, n_states=5, n_actions=3)
    assert declared.q.shape == (5, 3) and declared.q[0, 1] == -0.5
    assert (by_index.probabilities[0], declared.probabilities[0]) == pytest.approx((1 / 2, 1 / 3))


def test_a_pair_without_data_is_never_the_greedy_one():
    rows = ("1,1,-4,2,1", "0,0,0,1,0")
    plain, held = fit("q_learning", HEADER, *rows), fit("q_learning", HEADER, *rows, covered_only=True)
    assert plain.policy.tolist() == held.policy.tolist() == [0, 1, -1]
    assert plain.q[1].tolist() == [0, -2]


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("0,0,NaN,1,0,0", {}, "reward is 'NaN'"),
        ("0,0,lots,1,0,0", {}, "reward is 'lots'"),
        ("O,0,1,1,0,0", {}, "state is 'O'"),
        ("0,-1,1,1,0,0", {}, "action is '-1'.*--labels"),
        (",0,1,1,0,0", {"labels": True}, "state is empty"),
        ("0,0,1,,0,0", {}, "next_state is empty"),
        ("0,0,1,,0,1", {}, "next_state is empty"),
        ("0,0,1,1,,0", {}, "terminated is empty"),
        ("0,0,1,2,0,0", {"n_states": 2}, "next_state is 2, but must be below n_states"),
    ],
)
def test_a_bad_row_is_named(row, options, message, tmp_path):
    (tmp_path / "log.csv").write_text(f"{HEADER},truncated\n0,0,1,1,0,0\n\n1,0,1,0,0,0\n{row}\n")
    with pytest.raises(rlc.InputError, match=rf"line 5 \(data row 3\): {message}"):
        rlc.fit("q_learning", tmp_path / "log.csv", **options)


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        ((WALK,), {"n_actions": 3}, "are labels"),
        ((WALK,), {"done": "terminated"}, "lone 'done' column"),
        ((DONE, *UNCLEAR), {"done": True}, "done must be"),
        ((DONE, *UNCLEAR), {"max_episode_steps": 1}, "an episode of 2 steps"),
    ],
)
def test_a_bad_request_is_explained(log, options, message):
    with pytest.raises(rlc.InputError, match=message):
        fit("q_learning", *log, **options)


def test_divergence_is_reported():
    rows = ["0,0,1,0,0"] * 200 + ["0,0,1,0,1"]
    params = {"alpha": 1, "gamma": 1, "lambda": 1}
    with pytest.warns(rlc.DivergenceWarning):
        result = fit("sarsa_lambda_accumulating", HEADER, *rows * 30, params=params)
    assert result.diverged and math.isnan(result.log_likelihood)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log.csv").write_text(WALK.replace("home", "=1+1").replace("park", "3-4"))
    return tmp_path / "log.csv"


def test_the_command_writes_labels_as_text(log, tmp_path, capsys):
    out = tmp_path / "q.csv"
    assert main(["fit", "q_learning", str(log), "--set", "alpha=0.5", "--set", "gamma=0.5", "--out", str(out)]) == 0
    assert list(csv.reader(out.read_text().splitlines())) == [
        ["state", "action", "q", "count", "greedy"],
        ["'3-4", "rest", "2.0", "1", "True"],
        ["'3-4", "walk", "-0.59375", "1", "False"],
        ["'=1+1", "rest", "0.0", "0", "False"],
        ["'=1+1", "walk", "1.625", "2", "True"],
    ]
    printed = capsys.readouterr().out
    assert "1.625" in printed and "no data" in printed and "the first at data row 4" in printed


def test_the_commands_json_has_no_infinity_or_nan(log, capsys):
    assert main(["fit", "monte_carlo", str(log), "--set", "epsilon=0", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert (facts["log_likelihood"], facts["impossible_actions"], facts["rms_error"]) == (None, 1, None)
    assert facts["table"][0] == {"state": "3-4", "action": "rest", "q": 0.4, "count": 1, "greedy": True}


def test_the_command_prints_any_label_in_any_encoding(log, monkeypatch):
    log.write_text(WALK.replace("park", "café"), encoding="utf-8")
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert main(["fit", "q_learning", str(log)]) == 0 and rb"caf\xe9" in terminal.buffer.getvalue()


def test_the_command_never_overwrites_its_log(log, capsys):
    before = log.read_text()
    assert main(["fit", "q_learning", str(log), "--out", str(log)]) == 2
    assert log.read_text() == before and f"would replace {log}" in capsys.readouterr().err
