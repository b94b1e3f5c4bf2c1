"""Trial files as their owners have them."""

import re

import numpy as np
import pandas as pd
import pytest

from rlc.mdp.choices.reader import read_trials
from rlc.support.diagnostics import InputError

TWO_STEPS = {"action": ["c1", "c2"], "state": [None, "s2"], "reward": [None, "r"]}


def fields(trials, *names):
    return trials.steps[list(names) if len(names) > 1 else names[0]].tolist()


def bandit(choices, **columns):
    return pd.DataFrame({"choice": choices, "reward": 1.0, **columns})


def refused(*parts):
    return pytest.raises(InputError, match=".*".join(map(re.escape, parts)))


def test_a_bandit_with_interleaved_subjects_resets_and_missed_trials(saved):
    data = saved(
        "subjID,block,choice,outcome,note",
        *("12,1,2,0.5,x", "3,1,1,-1,", "12,2,NA,oops,", ",,,,", "7,1,-99,,", "12,1,1,1,y", "3,1,,,", "3,1,1,2,"),
    )
    trials = read_trials(data, by="subjID", reset="block", missed=["-99"])
    assert trials.subjects["subjID"].astype(int).tolist() == [12, 3, 7]
    assert (trials.states, trials.actions, trials.unordered) == ((None,), (1, 2), frozenset())
    assert (trials.bounds.tolist(), trials.rows.tolist()) == ([0, 2, 4, 4], [0, 4, 1, 6])
    assert fields(trials, "a", "r", "afresh") == [(1, 0.5, True), (0, 1, True), (0, -1, True), (0, 2, False)]
    assert set(fields(trials, "s", "s_next", "terminated", "truncated")) == {(0, 0, True, False)}
    frame = trials.data()
    assert list(frame) == ["subjID", "block", "choice", "outcome", "note"]
    assert frame.index.equals(pd.RangeIndex(7))
    assert frame["outcome"][trials.rows].astype(float).tolist() == fields(trials, "r")


def test_two_steps(saved):
    trials = read_trials(saved("c1,s2,c2,r", "1,0,2,1", "2,9,,", "2,1,1,0"), columns=TWO_STEPS)
    assert (trials.states, trials.steps_in_a_row, trials.rows.tolist()) == ((None, 0, 1), 2, [0, 0, 2, 2])
    assert fields(trials, "s", "a", "s_next", "r", "terminated", "afresh") == [
        (0, 0, 1, 0, False, True),
        (1, 1, 1, 1, True, False),
        (0, 1, 2, 0, False, False),
        (2, 0, 2, 0, True, False),
    ]
    assert not trials.steps["truncated"].any()


def test_next_states(saved):
    rows = ("a,1,b,no", "b,2,end,yes", "a,1,b,no", "a,2,,no", "a,1,b,no", "b,,,", "b,1,a,no", "a,1,a,no")
    trials = read_trials(saved("state,action,next_state,terminated", *rows), columns={"reward": None})
    assert (trials.states, trials.unordered) == (("a", "b"), {"states"})
    assert fields(trials, "s_next") == [1, 1, 1, 0, 1, 0, 0]
    assert np.flatnonzero(trials.steps["terminated"]).tolist() == [1, 3]
    assert np.flatnonzero(trials.steps["truncated"]).tolist() == [2, 4, 6]


def test_a_reset_and_a_new_subject_truncate():
    data = bandit([1, 2, 1, 2], state=0, next_state=0, who=[1, 1, 1, 2], day=[1, 1, 2, 2], terminated=False)
    trials = read_trials(data, by="who", reset="day")
    assert fields(trials, "afresh", "truncated") == [(True, False), (False, True), (True, True), (True, True)]


@pytest.mark.parametrize(
    ("ids", "expected"), [(["007", "7"], ["007", "7"]), (["10", "9"], [10, 9]), (["1.1", "1.10"], ["1.1", "1.10"])]
)
def test_subjects_in_text_keep_their_type(tmp_path, ids, expected):
    bandit([1, 2], subject=ids).to_csv(path := tmp_path / "trials.csv", index=False)
    assert read_trials(path, by="subject").subjects["subject"].tolist() == expected


def test_several_columns_name_a_subject():
    data = bandit([1, 2, 1, 2, None], who=["2", "1", "2", "2", None], day=[1, 1, 2, 1, 1], other=[[1], {}, 1j, None, 0])
    trials = read_trials(data.set_index("day"), by=["who", "day"])
    assert {name: ids.tolist() for name, ids in trials.subjects.items()} == {"who": ["2", "1", "2"], "day": [1, 1, 2]}
    assert (trials.rows.tolist(), trials.bounds.tolist()) == ([0, 3, 1, 2], [0, 2, 3, 4])


def test_subjects_are_pooled_only_on_request():
    data = bandit([1, 2, 1], participant=[1, 1, 2], block=[1, 2, 3])
    with refused("'participant' (2 values)", "--by participant", "by=[]"):
        read_trials(data)
    assert read_trials(data, by=[]).bounds.tolist() == [0, 3]
    assert fields(read_trials(data.assign(participant=1)), "afresh") == [True, False, False]


@pytest.mark.parametrize(
    ("choices", "options", "actions", "indices"),
    [
        ([1, -1], {}, (-1, 1), [1, 0]),
        ([10, "2", 2.0, "2.00"], {}, (2, 10), [1, 0, 0, 0]),
        ([0, 1, 2], {}, (0, 1, 2), [0, 1, 2]),
        ([True, False], {}, (False, True), [1, 0]),
        (pd.Categorical(["r", "l", None]), {}, ("l", "r"), [1, 0]),
        (pd.array([2, None, 1]), {}, (1, 2), [1, 0]),
        ([1.0, 1.0], {"actions": ["3", "1", 2]}, (3, 1, 2), [1, 1]),
        (["01", "1"], {"actions": ["1", "01"]}, (1, "01"), [1, 0]),
        (["space", "None"], {"actions": ["None", "space"]}, ("None", "space"), [1, 0]),
        ([1, 0, 2], {"missed": 0}, (1, 2), [0, 1]),
    ],
)
def test_codings(choices, options, actions, indices):
    trials = read_trials(bandit(choices), **options)
    assert (trials.actions, fields(trials, "a")) == (actions, indices)
    assert bool(trials.unordered) == (actions == ("l", "r"))


@pytest.mark.parametrize(
    ("usual", "code"),
    [
        *[([1, 2], code) for code in (0, -1, -99, 9, 999, "x", "None", ".")],
        *[(["f", "j"], code) for code in ("none", "timeout", "no response", "-", 0)],
        ([0, 1], -1),
        ([-1, 1], 0),
    ],
)
def test_a_code_for_a_missed_choice_must_be_listed(usual, code):
    data = bandit([*usual * 5, code])
    with refused("data row 11", f"missed=[{code!r}]", "--actions"):
        read_trials(data)
    assert len(read_trials(data, missed=[code]).steps) == 10
    assert len(read_trials(data, actions=[*usual, code]).steps) == 11


def test_steps_share_states_only_if_they_are_listed():
    data = pd.DataFrame({"s1": 1, "s2": [1, 2], "c1": 1, "c2": 2, "r": 1})
    columns = TWO_STEPS | {"state": ["s1", "s2"], "reward": "r"}
    with refused("states 1 both in 's1' and in 's2'", "--states 1,2"):
        read_trials(data, columns=columns)
    assert fields(read_trials(data, columns=columns, states=[2, 1]), "s", "r") == [(1, 0), (1, 1), (1, 0), (0, 1)]


def test_pairs_of_stimuli():
    data = bandit(list("ABCD"), state=[1, 1, 2, 2])
    with refused("'A', 'B'", "'C', 'D'", "--offered seen"):
        read_trials(data)
    assert read_trials(data, offered="all").offered is None
    assert read_trials(data, offered="seen").offered.tolist() == [[1, 1, 0, 0]] * 2 + [[0, 0, 1, 1]] * 2
    assert read_trials(bandit(list("ABCDBC"), state=[1, 1, 2, 2, 3, 3])).offered is None


def test_a_step_with_fewer_actions():
    data = pd.DataFrame({"c1": [1, 2, 1, 2], "c2": [1, 2, 3, 4], "reward": 1})
    with refused("step 1 has only the actions 1, 2", "--offered seen"):
        read_trials(data, columns={"action": ["c1", "c2"]})


def test_columns_of_options_and_inputs_by_action(saved):
    data = saved("choice,reward,left,right,pa,pb", "A,1,A,B,1,2", "B,0,C,B,,4", "A,1,A,,5,")
    columns = {"price": {"B": "pb", "A": "pa", "C": None}}
    trials = read_trials(data, offered=["left", "right"], columns=columns, inputs={"price": (True, True)})
    assert trials.offered.tolist() == [[1, 1, 0], [0, 1, 1], [1, 0, 0]]
    assert trials.inputs["price"].tolist() == [[1, 2, 0], [0, 4, 0], [5, 0, 0]]


def test_inputs():
    data = pd.DataFrame({"c1": [1, None, 2], "c2": 2, "s2": 0, "r": [1, 0, 3], "stake": [5, None, 6], "Mood": 1})
    inputs = dict.fromkeys(["stake", "late", "mood"], (False, False))
    trials = read_trials(data, columns=TWO_STEPS | {"late": [None, "r"]}, inputs=inputs)
    assert {name: each.tolist() for name, each in trials.inputs.items()} == {
        "stake": [5, 5, 6, 6],
        "late": [0, 1, 0, 3],
    }
    trials = read_trials(bandit([1, 2], x=[3, 4]), columns={"p": ["x", "reward"]}, inputs={"p": (True, True)})
    assert trials.inputs["p"].tolist() == [[3, 1], [4, 1]]


def test_exports_of_experiment_software(tmp_path):
    path = tmp_path / "trials.csv"
    path.write_text(
        "\ufeffkey.keys,key.corr,trials.thisN,participant,\n,,,007,\nleft,1,0,007,\nNone,0,1,007,\nright,0,2,007,\n",
        "utf-8",
    )
    trials = read_trials(path, columns={"action": "key.keys", "reward": "key.corr"}, missed=["None"])
    assert (trials.rows.tolist(), trials.data()["participant"][0]) == ([1, 3], "007")
    path.write_text('stimulus,response,correct\n"<p>Hi,\n""you""</p>",,\na.png,f,true\na.png,null,\nb.png,j,false\n')
    assert fields(read_trials(path, columns={"reward": "correct"}), "a", "r") == [(0, 1), (1, 0)]
    path.write_text("choice;reward\n1;0,5\nNA;1.000\n2;-1\n")
    assert fields(read_trials(path), "r") == [0.5, -1]


@pytest.mark.parametrize(
    ("data", "options", "parts"),
    [
        (pd.DataFrame({"subj": [1]}), {"by": "sub"}, ["'action' or 'reward' or 'sub' for by", "'subj'?", "--by TITLE"]),
        (pd.DataFrame({"choice": [1], "outcome": 1, "feedback": 1}), {}, ["more than one", "--column reward=outcome"]),
        (bandit([1, 1]), {}, ["every choice", "--actions"]),
        (bandit([None, None]), {}, ["every trial", "missed"]),
        (bandit([1, 3]), {"actions": [1, 2]}, ["data row 2", "'3'", "--missed 3"]),
        (bandit([1, 2]), {"actions": [1, "1.0"]}, ["twice"]),
        (bandit([1, 2]), {"actions": "1,2"}, ["must list"]),
        (bandit([1, 2]), {"actions": [1, 2], "missed": ["2"]}, ["both"]),
        (bandit(["left", "left", "Left"]), {}, ["data row 3", "spelt 'left'", "--actions"]),
        (bandit([1, 2, 1], state=["1", "1", "01"]), {}, ["data row 3", "spelt '1'", "--states"]),
        (bandit([1, 2], reward=[1, None]), {}, ["data row 2", "reward is missing"]),
        (bandit([1, 2], state=[1, None]), {}, ["data row 2", "state is missing"]),
        (bandit([1, 2], state=[1, 2]), {"states": [1]}, ["data row 2", "one of the states 1"]),
        (bandit([1, 2]), {"states": [1]}, ["no column of states"]),
        (bandit([1, 2], who=[1, None]), {"by": "who"}, ["data row 2", "who is missing"]),
        (bandit([1, 2, 3], who=[1, 1, "Total"]), {"by": "who"}, ["data row 3", "no trial"]),
        (bandit([1, 2, None], who=[1, 1, "```"]), {"by": "who"}, ["data row 3", "no trial"]),
        (bandit([1, 2, 1], who=["s1", "s1", "S1"]), {"by": "who"}, ["data row 3", "spelt 's1'"]),
        (bandit([1, 2], next_state=1), {}, ["but no states"]),
        (bandit([1, 2], terminated=[True, False]), {}, ["data row 2", "next_state=TITLE"]),
        (bandit([1, 2], state=1, next_state=1, done=[0, 1]), {}, ["--column terminated=done"]),
        (bandit([1, 2], x=1, y=3), {"offered": ["x", "y"]}, ["data row 2", "one of the options"]),
        (bandit([1, 2]), {"offered": "some"}, ["'all', 'seen'"]),
        (bandit([1, 2]), {"columns": {"acton": "choice"}}, ["did you mean 'action'"]),
        (bandit([1, 2]), {"columns": {"action": None}}, ["needs a column of choices"]),
        (bandit([1, 2]), {"columns": TWO_STEPS | {"state": "s2"}}, ["ambiguous", "state=None,s2"]),
        (bandit([1, 2], c=1, state=1), {"columns": {"action": ["choice", "c"]}}, ["ambiguous", "state=None,state"]),
        (bandit([1, 2]), {"columns": TWO_STEPS | {"state": ["s2"]}}, ["2 for action", "1 for state"]),
        (bandit([1, 2]), {"inputs": {"stake": (False, True)}}, ["no column 'stake'", "--column stake=TITLE"]),
        (bandit([1, 2], x=[1, np.inf]), {"inputs": {"x": (False, True)}}, ["data row 2", "x is 'inf'"]),
        (bandit([1, 2], x=1), {"inputs": {"x": (True, True)}}, ["each of the actions 1, 2"]),
    ],
)
def test_errors_name_the_cause_and_the_fix(data, options, parts):
    with refused(*parts):
        read_trials(data, **options)
