"""Problems whose best reward is out of reach of random exploration."""

import numpy as np

from rlc.mdp.model import MDP
from rlc.mdp.options import read_flag
from rlc.mdp.problems.rows import from_rows
from rlc.mdp.starts import start_distribution
from rlc.support.validators import check_size, real, whole

LEFT, RIGHT = 0, 1


def river_swim(states: int = 6, left_reward: float = 0.005, right_reward: float = 1.0) -> MDP:
    """RiverSwim as in Osband, Russo and Van Roy (2013). Left always works; right is against the current."""
    states = whole("states", states, 2)
    check_size(states, 2, 4 * states - 2)
    probability = np.zeros((states, 2, 3))  # of going left, staying and going right
    probability[:, LEFT] = 1, 0, 0
    probability[:, RIGHT] = 0.05, 0.6, 0.35
    probability[0, RIGHT] = 0, 0.4, 0.6
    probability[-1, RIGHT] = 0.4, 0.6, 0
    reward = np.zeros((states, 2))
    reward[0, LEFT], reward[-1, RIGHT] = real("left_reward", left_reward), real("right_reward", right_reward)
    return from_rows(
        np.ones((states, 2), dtype=bool),
        probability=probability.reshape(-1, 3),
        next_state=(np.arange(states).repeat(2)[:, None] + [-1, 0, 1]).clip(0, states - 1),
        reward=reward.reshape(-1, 1),
        start=start_distribution(0, states),
        name="river_swim",
        action_labels=("left", "right"),
    )


def deep_sea(
    size: int = 10, move_cost: float = 0.01, goal_reward: float = 1.0, randomize_actions: bool = True, seed: int = 0
) -> MDP:
    """Deep Sea as in bsuite. Each step sinks a row; only going right at all `size` steps earns the goal's reward."""
    size, seed = whole("size", size, 1), whole("seed", seed, 0, 2**32 - 1)
    move_cost, goal_reward = real("move_cost", move_cost), real("goal_reward", goal_reward)
    n_states = size * size
    check_size(n_states, 2)
    rightward_action = np.full((size, size), RIGHT)
    if read_flag("randomize_actions", randomize_actions):
        # NumPy's legacy generator gives the mapping that bsuite has for this seed.
        rightward_action = np.random.RandomState(seed).binomial(1, 0.5, (size, size))
    row, column, action = np.indices((size, size, 2), dtype=np.int32).reshape(3, -1, 1)
    goes_right, last = action == rightward_action[row, column], size - 1
    return from_rows(
        np.ones((n_states, 2), dtype=bool),
        probability=1.0,
        next_state=np.minimum(row + 1, last) * size + np.where(goes_right, column + 1, column - 1).clip(0, last),
        reward=np.where(goes_right, goal_reward * (column == last) - move_cost / size, 0.0),
        terminated=row == last,
        start=start_distribution(0, n_states),
        name="deep_sea",
    )
