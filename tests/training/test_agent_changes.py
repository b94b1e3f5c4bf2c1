"""What is assigned to an agent takes effect or raises, and so does a mask that comes with a call."""

import copy
import json
import pickle

import numpy as np
import pytest

import rlc
from rlc.training import saving
from tests.training.drivers import Wanderer, agent


def actions(learner, s=0, **options):
    return {learner.act(s, **options) for _ in range(200)}


@pytest.mark.parametrize("epsilon", [1, "1 / (1 + 0 * step)"])
@pytest.mark.parametrize(
    "change",
    [
        lambda learner: learner.params.__setitem__("epsilon", 0),
        lambda learner: learner.params.update(ε=0.0),
        lambda learner: setattr(learner, "params", {"epsilon": "0 * state_visits"}),
        lambda learner: learner.params.__ior__({"epsilon": np.float32(0)}),
    ],
)
def test_a_changed_parameter_takes_effect(epsilon, change):
    learner = agent("q_learning", 1, 3, {"epsilon": epsilon, "alpha": 0.5}, q0=[0, 0, 1])
    q = learner.q
    assert actions(learner) == {0, 1, 2}
    change(learner)
    assert actions(learner) == actions(copy.copy(learner)) == {2}
    learner.update(0, 0, 1, 0, True)
    assert q[0, 0] == 0.5


def test_a_parameter_can_decay_by_hand_beside_a_schedule():
    learner = agent("glie_sarsa", 1, 1, {"alpha": 1})
    for _ in range(2):
        learner.params["alpha"] *= 0.5
        learner.update(0, 0, 8, 0, True)
    assert learner.q[0, 0] == 5
    assert learner.params == {"alpha": 0.25, "gamma": 0.99, "epsilon": "1 / sqrt(state_visits)"}


@pytest.mark.parametrize("name", ["glie_sarsa", "glie_monte_carlo"])
def test_a_schedule_goes_on_where_it_was_set_aside(name):
    learner, world = agent(name, 5, 2), Wanderer(5)
    world.drive(learner, 50)
    twin, before = copy.copy(learner), learner.params
    twin.params.update(epsilon=0, alpha=0)
    twin = pickle.loads(pickle.dumps(twin))
    twin.params = before
    assert copy.deepcopy(world).drive(twin, 100) == world.drive(learner, 100)
    assert saving.pack(twin) == saving.pack(learner)


def test_a_new_schedule_counts_from_when_it_is_set():
    learner = agent("q_learning", 2, 1, {"gamma": 0, "alpha": 1})
    learner.update(0, 0, 1, 1, False)
    learner.params["alpha"] = "1 / (state_visits + 1) / (step + 1)"
    learner.update(1, 0, 8, 0, False)
    assert learner.q[:, 0].tolist() == [1, 4]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda learner: learner.params.update(alpha=0.3, epsilon=2), rlc.InputError, r"epsilon must be .* \[0, 1\]"),
        (lambda learner: learner.params.setdefault("eps", 0), rlc.InputError, "did you mean 'epsilon'"),
        (lambda learner: learner.params.pop("epsilon"), TypeError, "not removed"),
        (lambda learner: setattr(learner, "epsilon", 0), AttributeError, r"agent.params\['epsilon'\]"),
        (lambda learner: setattr(learner, "lambda_", 0), AttributeError, r"agent.params\['lambda'\]"),
        (lambda learner: setattr(learner, "Q", np.ones((2, 2))), AttributeError, r"agent.tables\['Q'\]"),
        (lambda learner: setattr(learner, "legal", np.eye(2, dtype=bool)), AttributeError, "legal=mask"),
        (lambda learner: setattr(learner, "n_actions", 1), AttributeError, "make a new Agent"),
        (lambda learner: setattr(learner, "policy", np.ones(2)), AttributeError, "no setter"),
        (lambda learner: learner.legal.fill(False), ValueError, "read-only"),
        (lambda learner: learner.policy.fill(1), ValueError, "read-only"),
        (lambda learner: learner.tables.update(V=0), rlc.InputError, "no table 'V'"),
        (lambda learner: learner.tables.update(Q=np.ones(3)), rlc.InputError, r"fits the shape \(2, 2\)"),
        (lambda learner: learner.tables.update(Q=np.nan), rlc.InputError, "must be finite"),
    ],
)
def test_a_change_that_cannot_take_effect_raises_and_changes_nothing(change, error, message):
    learner = agent("sarsa_lambda", 2, 2)
    before = saving.pack(learner)
    with pytest.raises(error, match=message):
        change(learner)
    assert saving.pack(learner) == before


def test_assigning_to_a_table_fills_it():
    learner = agent("q_learning", 1, 2, {"epsilon": 0})
    learner.tables["Q"] = np.array([[0.0, 1.0]])
    assert actions(learner) == {1}
    learner.tables["Q"] *= -1
    assert actions(learner) == {0}


def test_a_copy_of_the_parameters_is_a_plain_dict():
    learner = agent("q_learning", 1, 2)
    for copied in (learner.params.copy(), copy.deepcopy(learner.params), learner.params | {}):
        copied["epsilon"] = 1
    assert json.loads(json.dumps(learner.params))["epsilon"] == 0.1


@pytest.mark.parametrize("name", ["monte_carlo", "td_lambda", "n_step_sarsa", "actor_critic", "sarsa"])
def test_an_episode_cannot_jump_to_another_state(name):
    learner = agent(name, 3, 1, {"alpha": 0.5, "gamma": 1})
    learner.update(0, 0, 0, 1, False)
    for stepped in (learner, copy.copy(learner)):
        with pytest.raises(rlc.InputError, match=r"another state|must go on"):
            stepped.update(2, 0, 10, 0, True)
        assert not stepped.q.any()
        stepped.update(1, 0, 0, 0, False, truncated=True)
        stepped.update(2, 0, 10, 0, True)
        assert stepped.q[0, 0] == 0


@pytest.mark.parametrize("params", [{}, {"epsilon": "1 / (1 + episode)"}])
def test_a_one_step_rule_can_replay_steps_in_any_order(params):
    learner = agent("q_learning", 3, 1, params)
    learner.update(0, 0, 0, 1, False)
    learner.act(2)  # only asking
    assert learner.update(2, 0, 10, 0, True) == 10


@pytest.mark.parametrize("name", ["q_learning", "expected_sarsa", "sarsa", "dyna_q"])
@pytest.mark.parametrize("s_next", [0, 1])
def test_a_mask_can_come_with_each_call(name, s_next):
    params = {"alpha": 1, "gamma": 1, "epsilon": 1} | ({"planning": 0} if name == "dyna_q" else {})
    learner = rlc.Agent(name, 2, 3, params, q0=[1, 2, 3])
    assert actions(learner, legal=np.array([0, 1, 1], np.int8)) == {1, 2}
    assert learner.update(0, 2, 10, s_next, False, next_legal=[True, False, False]) == 10 + 1 - 3
    assert actions(copy.copy(learner), s_next) == actions(learner, s_next, legal=[1, 0, 0]) == {0}
    assert learner.policy[s_next] == 0
    learner.update(s_next, 0, 0, 0, True, next_legal=[0, 0, 0])


def test_a_step_back_to_its_own_state_reads_both_masks():
    learner = rlc.Agent(rlc.parse_spec("update { Q[s, a] = 10 * max(Q[s]) + max(Q[s']) }"), 1, 3, q0=[1, 2, 3])
    learner.act(0, legal=[0, 1, 0])
    learner.update(0, 1, 0, 0, False, next_legal=[1, 0, 0])
    assert learner.q[0, 1] == 21


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda learner: learner.update(0, 0, 1, 1, False), rlc.InputError, "give next_legal"),
        (lambda learner: learner.update(0, 1, 1, 1, False, next_legal=[1, 0]), rlc.InputError, "a is illegal"),
        (lambda learner: learner.update(0, 0, 1, 1, False, next_legal=[0, 0]), rlc.InputError, "no legal action"),
        (lambda learner: learner.update(0, 0, 1, -1, False, next_legal=[1, 0]), IndexError, "out of range"),
        (lambda learner: learner.act(0, legal=[0, 2]), rlc.InputError, "must be booleans"),
        (lambda learner: learner.act(0, legal=[1]), rlc.InputError, r"shape \(actions,\)"),
        # These have the bytes of the mask that the agent holds.
        (lambda learner: learner.act(0, legal=np.array([[True, False]])), rlc.InputError, "must be booleans"),
        (lambda learner: learner.act(0, legal=np.array([1], "<i2")), rlc.InputError, "must be booleans"),
        (lambda learner: learner.act(2, legal=np.array([True, False])), IndexError, "the state 2 is out of range"),
    ],
)
def test_a_wrong_mask_is_refused_and_changes_nothing(call, error, message):
    learner = rlc.Agent("q_learning", 2, 2)
    learner.act(0, legal=[1, 0])
    before = saving.pack(learner)
    with pytest.raises(error, match=message):
        call(learner)
    assert saving.pack(learner) == before


def test_an_empty_mask_is_refused_though_the_agent_holds_it():
    legal = np.array([[True, True], [False, False]])
    learner = rlc.Agent("q_learning", 2, 2, legal=legal)
    with pytest.raises(rlc.InputError, match="no legal action"):
        learner.act(1, legal=legal[1])
    with pytest.raises(rlc.InputError, match="no legal action"):
        learner.update(0, 0, 1, 1, False, next_legal=legal[1])


def test_a_mask_that_is_edited_in_place_takes_effect():
    learner, free = rlc.Agent("q_learning", 1, 3, {"epsilon": 1}), np.ones(3, bool)
    assert actions(learner, legal=free) == {0, 1, 2}
    free[1] = False
    assert actions(learner, legal=free) == {0, 2}


def test_a_mask_cannot_come_after_the_action_is_chosen():
    learner = rlc.Agent("sarsa", 2, 2)
    learner.update(0, 0, 1, 1, False)
    with pytest.raises(rlc.InputError, match="give that update this mask too"):
        learner.act(1, legal=[1, 0])


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("sample(softmax(Q[s] * log(3)))", [0.25, 0.75]),
        ("argmax(0 * Q[s])", [0.5, 0.5]),
        ("if random() < epsilon then sample(uniform(Q[s])) else argmax(Q[s])", [0.05, 0.95]),
        ("if random() > epsilon then argmax(Q[s]) else argmin(Q[s])", [0.1, 0.9]),
    ],
)
def test_a_policy_that_is_written_as_a_draw_has_its_probabilities(policy, expected):
    learner = rlc.Agent(rlc.parse_spec(f"target: max\npolicy: {policy}"), 1, 2, q0=[0, 1])
    assert learner.probabilities(0) == pytest.approx(expected)
    assert np.mean([learner.act(0) for _ in range(4000)]) == pytest.approx(expected[1], abs=0.04)


@pytest.mark.parametrize("policy", ["argmax(Q[s] + normal(s))", "softmax(Q[s] + normal(s))"])
def test_noisy_values_give_no_probabilities(policy):
    with pytest.raises(rlc.InputError, match="no formula for its probabilities"):
        rlc.Agent(rlc.parse_spec(f"target: max\npolicy: {policy}"), 1, 2).probabilities(0)


def test_a_subclass_may_have_an_epsilon_of_its_own():
    class Own(rlc.Agent):
        def explores(self):
            return self.epsilon > 0.5

    learner = Own("q_learning", 1, 2)
    learner.epsilon = 1.0
    assert learner.explores()
    for name in ("alpha", "lr", "eps", "q_table"):
        with pytest.raises(AttributeError, match="would not change the agent"):
            setattr(learner, name, 0)


def test_q_can_be_assigned_to():
    learner = rlc.Agent("q_learning", 1, 2)
    learner.q += 1
    assert learner.tables["Q"].tolist() == [[1, 1]]


def test_an_update_reads_the_probability_of_a_drawn_policy():
    update = "update { Q[s, a] += (1 - mu[s, a]) * r }"
    learner = rlc.Agent(rlc.parse_spec(f"policy: sample(softmax(Q[s]))\n{update}"), 1, 2)
    learner.update(0, 0, 4, 0, True)
    assert learner.q[0, 0] == 2
    with pytest.raises(rlc.SpecError, match="no formula"):
        rlc.parse_spec(f"policy: argmax(Q[s] + normal(s))\n{update}")
