"""The textbook's problems whose states lie in a line."""

import numpy as np

from rlc.mdp.model import MDP
from rlc.mdp.problems.rows import from_rows
from rlc.mdp.starts import Start, start_distribution
from rlc.support.validators import check_size, real, whole


def maximization_bias(actions: int = 10, mean: float = -0.1, sd: float = 1.0) -> MDP:
    """Example 6.7. In state 0 (A), action 0 goes left to state 1 (B) and action 1 ends; B has noisy actions."""
    actions = whole("actions", actions, 1, 100_000)
    noisy = [(1.0, 1, real("mean", mean), True, real("sd", sd, 0))]
    left, right = [(1.0, 1, 0.0, False)], [(1.0, 0, 0.0, True)]
    return MDP.from_outcomes([[left, right], [noisy] * actions], name="maximization_bias")


def gambler(goal: int = 100, p: float = 0.4, start: Start | None = None) -> MDP:
    """Example 4.3. The state is the capital and the action the stake, from 1. Episodes start with any capital."""
    goal, p = whole("goal", goal, 2), real("p", p, 0, 1)
    n_states, n_actions = goal + 1, goal // 2 + 1
    check_size(n_states, n_actions)
    capital, stake = np.ogrid[:n_states, :n_actions]
    legal = (stake >= 1) & (stake <= np.minimum(capital, goal - capital))
    states, stakes = np.nonzero(legal)
    next_state = np.column_stack([states + stakes, states - stakes])
    return from_rows(
        legal,
        probability=[p, 1 - p],
        next_state=next_state,
        reward=next_state == goal,
        terminated=(next_state == 0) | (next_state == goal),
        start=start_distribution(range(1, goal) if start is None else start, n_states),
        name="gambler",
    )


def random_walk(states: int = 5, left_reward: float = 0.0, right_reward: float = 1.0) -> MDP:
    """Example 6.2: one action, which steps left or right. Example 7.1 is `states=19, left_reward=-1`."""
    states = whole("states", states, 1)
    check_size(states, 1)
    target = np.arange(states)[:, None] + [-1, 1]
    exits = [target < 0, target == states]
    return from_rows(
        np.ones((states, 1), dtype=bool),
        probability=0.5,
        next_state=target.clip(0, states - 1),
        reward=np.select(exits, [real("left_reward", left_reward), real("right_reward", right_reward)]),
        terminated=exits[0] | exits[1],
        start=start_distribution(states // 2, states),
        name="random_walk",
    )
