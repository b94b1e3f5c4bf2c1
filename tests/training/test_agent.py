import math

import numpy as np
import pytest

import rlc
from rlc.training import saving
from rlc.training.agent import UNCHOSEN
from tests.training.drivers import Kernel, Wanderer, agent

LEGAL = np.array([[True, True], [True, False], [False, False]])


def test_act_returns_the_action_that_the_update_learned_from():
    sarsa = agent("sarsa", 2, 4, {"epsilon": 1, "alpha": 0, "gamma": 1}, q0=[[0, 0, 0, 0], [0, 1, 2, 3]])
    seen = set()
    for _ in range(40):
        error = sarsa.update(0, 0, 0, 1, False)
        assert sarsa.act(1) == sarsa.act(1) == error
        seen.add(error)
        sarsa.update(1, sarsa.act(1), 0, 0, True)
    assert seen == {0, 1, 2, 3}


@pytest.mark.parametrize("name", ["sarsa", "watkins_q_lambda"])
def test_an_episode_must_go_on_with_the_next_action(name):
    learner = agent(name, 3, 2)
    learner.update(0, 0, 1, 1, False, next_action=1)
    assert learner.act(1) == 1
    for step in [(1, 0, 0, 2, False), (2, 1, 0, 2, False)]:
        with pytest.raises(ValueError, match="must go on with that action"):
            learner.update(*step)
    with pytest.raises(ValueError, match="at another state"):
        learner.act(0)


@pytest.mark.parametrize("flags", [(True, False), (False, True)])
def test_the_next_action_is_dropped_when_the_episode_ends(flags):
    sarsa = agent("sarsa", 2, 2, {"epsilon": 0}, q0=[[0, 0], [5, 0]])
    sarsa.update(0, 0, 0, 1, *flags, next_action=1)
    assert sarsa.act(1) == 0


def test_other_rules_ignore_the_next_action():
    learner = agent("q_learning", 2, 2, {"epsilon": 0}, q0=[[0, 0], [5, 0]])
    learner.update(0, 0, 0, 1, False, next_action=1)
    assert learner.act(1) == 0


@pytest.mark.parametrize("name", ["glie_sarsa", "watkins_q_lambda", "dyna_q", "glie_monte_carlo", "double_q_learning"])
def test_a_refused_call_changes_nothing(name):
    learner = agent(name, 3, 2, legal=LEGAL)
    learner.update(1, 0, 1.0, 0, False, next_action=0)
    before = saving.pack(learner)
    refusals = [
        ((3, 0, 0, 0, False), IndexError, "state s is out of range"),
        ((-1, 0, 0, 0, False), IndexError, "state s is out of range"),
        ((0, 2, 0, 0, False), IndexError, "action a is out of range"),
        ((0, 0, 0, -1, True), IndexError, "s_next is out of range"),
        ((0, 0, 0, 2**70, False), IndexError, "3 states"),
        ((0, 0, math.nan, 0, False), rlc.InputError, "reward r is NaN"),
        ((0, 0, -math.inf, 0, False), rlc.InputError, "infinite"),
        ((1, 1, 0, 0, False), rlc.InputError, "illegal"),
        ((0, 0, 0, 2, False), rlc.InputError, "no legal action"),
        ((0.0, 0, 0, 0, False), TypeError, "must be integers"),
        ((0, 0, "1", 0, False), TypeError, "reward a number"),
        ((0, 0, 0, 0, "False"), TypeError, "terminated must be True or False"),
        ((0, 0, 0, 0, False, {"prob": 1}), TypeError, "truncated must be True or False"),
    ]
    if learner.algorithm.needs_next_action:
        refusals += [
            ((0, 0, 0, 1, False, False, 1), rlc.InputError, "next action is illegal"),
            ((0, 0, 0, 1, False, False, -1), IndexError, "next action is out of range"),
        ]
    for step, kind, message in refusals:
        with pytest.raises(kind, match=message):
            learner.update(*step)
    for s, kind in [(3, IndexError), (2**70, IndexError), (2, rlc.InputError), ((0, {}), TypeError)]:
        for method in (learner.act, learner.probabilities):
            with pytest.raises(kind):
                method(s)
    assert saving.pack(learner) == before


def test_numpy_scalars_serve_as_well_as_plain_numbers():
    learner = agent("q_learning", 2, 2, {"alpha": 0.5, "gamma": 0.5}, q0=4)
    assert learner.update(np.uint8(0), np.int32(1), np.float32(1), np.array(1), np.False_, 0) == -1
    assert learner.update(1, 0, True, 1, np.int64(1)) == -3
    assert learner.q.tolist() == [[4, 3.5], [2.5, 4]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_states": 0}, "n_states"),
        ({"n_actions": 2.5}, "n_actions"),
        ({"n_states": 10**9, "n_actions": 100}, "over the limit"),
        ({"params": {"alpah": 0.1}}, "did you mean 'alpha'"),
        ({"params": {"alpha": 2}}, r"alpha must be a number in \[0, 1\]"),
        ({"params": {"gamma": math.nan}}, "gamma must be"),
        ({"q0": math.nan}, "q0 must be finite"),
        ({"q0": np.zeros((2, 3))}, "q0 must be"),
        ({"q0": "high"}, "q0 must be"),
        ({"legal": np.ones((2, 3), bool)}, "legal must be"),
        ({"legal": [[0, 1], [1], [0]]}, "legal must be"),
        ({"legal": np.full((3, 2), 2)}, "legal must be"),
        ({"seed": -1}, "seed"),
        ({"algorithm": "value_iteration"}, "is a solver"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(rlc.InputError, match=message):
        rlc.Agent(**{"algorithm": "q_learning", "n_states": 3, "n_actions": 2} | arguments)


def test_an_agent_shares_no_array_with_its_caller():
    q0, legal = np.zeros((3, 2)), LEGAL.copy()
    learner = agent("q_learning", 3, 2, q0=q0, legal=legal)
    legal[:] = False
    learner.update(0, 1, 1, 0, True)
    assert not q0.any() and learner.policy[0] == 1


def test_q_is_live_or_else_read_only():
    single, double = agent("q_learning", 1, 2, {"epsilon": 0}), agent("double_q_learning", 1, 2)
    single.q[0, 1] = 1
    assert single.act(0) == 1
    with pytest.raises(ValueError, match="read-only"):
        double.q[0, 1] = 1


@pytest.mark.parametrize(("name", "grows"), [("monte_carlo", "history.pairs"), ("dyna_q", "model.outcomes")])
def test_growing_the_arrays_changes_no_result(name, grows):
    learners = agent(name, 40, 1), Kernel(name, 40, 1)  # the kernel starts with room for it all
    room = len(learners[0].arrays[grows])
    for learner in learners:
        world = Wanderer(40, ending=0)
        world.drive(learner, 3000)
        learner.update(world.s, 0, 1.0, 0, True)
    assert len(learners[0].arrays[grows]) > room
    assert learners[0].q.any() and np.array_equal(learners[0].q, learners[1].q)


def test_replay_grows_and_names_the_row_that_it_refuses():
    learner = agent("monte_carlo", 1, 1, {"alpha": 1, "gamma": 1})
    log = np.tile([0, 0, 0, 0, 0, UNCHOSEN], (70_000, 1))
    log[-2, 3], log[-1, 0] = 1, 5
    with pytest.raises(IndexError) as refusal:
        learner.replay(log, np.ones(len(log)))
    assert (refusal.value.row, learner.q[0, 0]) == (69_999, 69_999)


def test_clocks_count_from_zero_and_schedules_read_them():
    learner = agent("q_learning", 1, 1, {"alpha": "1 / (1 + step + 10 * episode)", "gamma": 0})
    alphas = []
    for ends in (False, True, False):
        before = learner.q[0, 0]
        error = learner.update(0, 0, before + 1, 0, False, ends)
        alphas.append((learner.q[0, 0] - before) / error)
    assert alphas == pytest.approx([1, 1 / 2, 1 / 13])


@pytest.mark.parametrize(
    ("state", "advice"), [((0, {}), "s, info = env.reset"), ((0, 1), "encode"), (np.array([0.5, 1]), "rlc.Bins")]
)
def test_a_state_that_is_no_integer_gets_its_own_advice(state, advice):
    with pytest.raises(TypeError, match=advice):
        rlc.Agent("q_learning", 3, 2).act(state)
