from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import rlc
from tests.specs.twins import algorithms, bandits, choices, exploration, prediction, q_variants, returns
from tests.specs.twins.chance import Chance

FAMILIES = algorithms, returns, q_variants, prediction, exploration, bandits, choices
TWINS = {name: twin for family in FAMILIES for name, twin in family.TWINS.items()}
NUMBERS = [0.0, 1.0, -1.0, 2.0, -3.5, 0.3]  # few, so that ties are common
ENDINGS = [(False, False)] * 9 + [(True, False), (False, True), (True, True)]
PARAMS = {
    "alpha": [0.5, 1.0, 0.1],
    "beta": [0.25, 1.0, 0.1],
    "gamma": [0.5, 0.9, 1.0, 0.0],
    "epsilon": [0.3, 0.0, 1.0],
    "lambda": [0.5, 0.9, 1.0, 0.0],
    "planning": [3, 1, 0],
    "replay": [1, 4, 100],
    "n": [1, 2, 3, 5],
    "draws": [1, 3, 10],
    "atoms": [2, 5, 11],
    "v_min": [-4, -1, 0],
    "v_max": [1, 4],
    "quantiles": [1, 3, 4],
    "m": [1, 2, 3],
    "epsilon_1": [0.01, 0.25, 0.5],
    "r_max": [1, 2],
    "K": [1, 2, 5],
    "prior": [0, 0.5, 5],
    "p": [0.05, 0.5, 0.9],
    "H": [1, 2, 3, 5],
    "c": [0, 0.01, 0.1],
    "T": [10, 1000],
    "sd": [0.3, 1, 4],
    **{name: [0.0, 0.3, 0.8, 1.0] for name in ("alpha_gain", "alpha_loss", "alpha_1", "alpha_2", "forgetting", "w")},
    **{name: [0.0, 0.5, 3.0] for name in ("beta_1", "beta_2")},
    "stickiness": [-2, 0, 0.7],
    "diffusion": [0.05, 1, 4],
}


def draw_history(random, fewest_states):
    """A table, the legal actions, and for each step its reward, next state, flags and the start that may follow."""
    n_states, n_actions = max(fewest_states, random.choice([1, 2, 4])), random.choice([1, 2, 3, 4])
    legal = [sorted(random.sample(range(n_actions), random.randint(1, n_actions))) for _ in range(n_states)]
    legal += [[]] * random.randint(0, 1)  # a state that only a terminating step can reach
    q0 = [random.choices(NUMBERS, k=n_actions) for _ in legal]
    steps = []
    for terminated, truncated in random.choices(ENDINGS, k=60):
        s_next = random.randrange(len(legal) if terminated else n_states)
        steps.append((random.choice(NUMBERS), s_next, terminated, truncated, random.randrange(n_states)))
    return q0, legal, steps


def draw_params(random, name, n_states, n_actions):
    """The spec's numbers and inputs. Its schedules stay as they are."""
    spec = rlc.load(name)
    options = PARAMS | ({"gamma": [0.5, 0.9, 0.0]} if "r_max" in spec.defaults else {})
    params = {key: random.choice(options[key]) for key, value in spec.defaults.items() if not isinstance(value, str)}
    inputs = {
        "Phi": random.choices(NUMBERS, k=n_states),
        "Pi": [random.choices([0, 1, 3], k=n_actions) for _ in range(n_states)],
        "midpoint": random.choice(NUMBERS),
        "centre": random.choice(NUMBERS),
        "first_variance": random.choice([0.2, 1, 5]),
        "p_common": random.choice([0.7, 1]),
        "told": random.choice([0, 0, 2, 1e6]),
    }
    return params | {key: inputs[key] for key in spec.inputs}


def compare_and_align(agent, twin):
    """Once its tables have passed, the twin takes the agent's last digits, so that both see the same ties."""
    assert_allclose(agent.q, [twin.values(s) for s in range(twin.n_states)], rtol=1e-12, atol=1e-9)
    tables = {"Q": agent.q, **agent.tables}
    for name in twin.shared_tables:
        assert_allclose(tables[name], getattr(twin, name), rtol=1e-12, atol=1e-9, err_msg=name)
        setattr(twin, name, tables[name].tolist())


@pytest.mark.parametrize("name", TWINS)
@settings(max_examples=20)
@given(seed=st.integers(0, 2**64 - 1))
def test_an_agent_acts_and_learns_like_its_twin(name, seed):
    random, Twin = Random(seed), TWINS[name]
    q0, legal, steps = draw_history(random, Twin.fewest_states)
    shape = np.shape(q0)
    params = draw_params(random, name, *shape)
    mask = [[b in actions for b in range(shape[1])] for actions in legal]
    agent = rlc.Agent(name, *shape, params, q0 if Twin.takes_q0 else None, seed, mask)
    twin = Twin(q0 if Twin.takes_q0 else algorithms.table(*shape), legal, Chance(seed), params)

    s, a, is_first = 0, None, True
    for r, s_next, terminated, truncated, start in steps:
        chosen = agent.act(s)
        if is_first:
            twin.begin_episode()
            twin.arrive(s)
            compare_and_align(agent, twin)
        a = twin.act(s) if a is None else a
        assert chosen == a
        if not terminated:
            twin.arrive(s_next)
        a_next = twin.act(s_next) if twin.picks_first and not terminated else None
        twin.learn(s, a, r, s_next, a_next, terminated, truncated)
        agent.update(s, a, r, s_next, terminated, truncated)
        compare_and_align(agent, twin)
        is_first = terminated or truncated
        s, a = (start, None) if is_first else (s_next, a_next)
