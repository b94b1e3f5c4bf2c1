"""What the loop keeps in order to save work changes nothing that it learns."""

import numpy as np
import pytest

import rlc
from rlc.codegen.learner_parts import STREAM
from rlc.reference.words import branch

# Ties, values that fall, and an illegal action's entry all change which action is the best.
RULE = """
param epsilon = 0.05 + exp(-step / 300) / 2
param alpha = exponential(1, 0.5, 0.9, episode) / pair_visits^0.1
target: expectation
update {
  Q[s, a] = floor(4 * (Q[s, a] + alpha * delta)) / 4
  if r < -1 { Q[s, 0] = max(Q[s]) + 0.25 }
}
"""


@pytest.mark.parametrize(("actions", "runs", "is_masked"), [(19, 1, False), (64, 3, True)])
def test_kept_best_values_and_schedules_give_what_an_agent_learns(actions, runs, is_masked):
    rng, spec = np.random.default_rng(0), rlc.parse_spec(RULE)
    legal = (rng.random((3, actions)) < 0.6) | (not is_masked)
    outcomes = {
        s: {a: [(1.0, rng.integers(3), rng.normal(), rng.random() < 0.1)] for a in np.flatnonzero(row)}
        for s, row in enumerate(legal)
    }
    mdp = rlc.MDP.from_outcomes(outcomes, start=0)
    result = rlc.train(spec, mdp, runs=runs, steps=20_000, until_stable=1500, threads=1, choices=True)
    run = runs - 1
    agent = rlc.Agent(spec, 3, mdp.n_actions, legal=mdp.legal)
    agent.arrays[STREAM.key][0] = branch(result.job.stream_keys(0)[0], run)
    last_change, steps = 0, result.choices[result.choices.run == run]
    for step, row in enumerate(steps.itertuples(), 1):
        before = np.where(mdp.legal, agent.q, -np.inf).argmax(axis=1)
        assert agent.act(row.state) == row.action
        agent.update(row.state, row.action, row.reward, row.next_state, row.terminated)
        last_change = step if (np.where(mdp.legal, agent.q, -np.inf).argmax(axis=1) != before).any() else last_change
    np.testing.assert_array_equal(result.q[run], agent.q)
    assert 1600 < len(steps) == min(20_000, last_change + 1500)
