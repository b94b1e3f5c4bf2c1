from functools import cache

import gymnasium as gym
import numpy as np
import pytest

import rlc
from rlc.mdp import resolve
from rlc.training.job import make_job
from rlc.training.live.lanes import seeds
from rlc.training.train import run_job
from tests.live_blackjack import live_blackjack


class Corridor(gym.Env):
    """Three steps that pay 1, 2 and 4, with spaces that do not start at 0."""

    observation_space, action_space = gym.spaces.Discrete(4, start=10), gym.spaces.Discrete(2, start=-1)
    rewards = (1, 2, 4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 10, {}

    def step(self, action):
        assert action in (-1, 0)
        self.place += 1
        return 10 + self.place, np.float32(self.rewards[self.place - 1]), np.bool_(self.place == 3), False, {}


@pytest.mark.parametrize(
    "budget", [{"episodes": 40}, {"steps": 2345}, {"episodes": 40, "max_episode_steps": 2}, {"steps": 7}]
)
def test_a_live_environment_is_recorded_like_its_table(budget):
    P = [[[(1, s + 1, r, s == 2)]] * 2 for s, r in enumerate(Corridor.rewards)] + [[[(1, 3, 0, True)]] * 2]
    options = {"runs": 2, "threads": 1, "q0": 1, "params": {"alpha": 1, "gamma": 0.5, "epsilon": 1}} | budget
    live, table = (rlc.train("q_learning", env, **options) for env in (Corridor, rlc.MDP.from_outcomes(P)))
    for name in ("curve", "lengths", "steps", "episodes", "stuck"):
        assert np.array_equal(live.measures[name], table.measures[name])
    assert budget == {"steps": 7} or np.array_equal(live.q, table.q)


def test_a_nan_reward_from_an_environment_is_refused():
    class Broken(Corridor):
        rewards = (1, np.nan, 4)

    with pytest.raises(rlc.InputError, match="reward r is NaN"):
        rlc.train("q_learning", Broken, episodes=1)


def test_a_live_run_depends_only_on_the_seed_and_its_index():
    result = rlc.train("q_learning", live_blackjack, runs=3, episodes=100, seed=4, threads=2)
    later = run_job(make_job("q_learning", live_blackjack, episodes=100, seed=4), 2, first_run=1, threads=1)
    assert np.array_equal(result.q[1:], later.q) and np.array_equal(result.returns[1:], later.returns)
    other = rlc.train("q_learning", live_blackjack, episodes=100, seed=5)
    assert len(np.unique([*result.returns, *other.returns], axis=0)) == 4


def sticks(total, dealer, usable_ace):
    """The optimal policy of Sutton and Barto's Figure 5.2."""
    if usable_ace:
        return total >= (19 if dealer in (1, 9, 10) else 18)
    return total >= (12 if 4 <= dealer <= 6 else 13 if dealer in (2, 3) else 17)


CARDS = [*range(1, 11), 10, 10, 10]


def hit(total, usable_ace, card):
    hard = total - 10 * usable_ace + card
    soft = (usable_ace or card == 1) and hard <= 11
    return hard + 10 * soft, int(soft)


@cache
def showdown(total, dealer, usable_ace):
    if dealer >= 17:
        return 1 if dealer > 21 else np.sign(total - dealer)
    return sum(showdown(total, *hit(dealer, usable_ace, card)) for card in CARDS) / 13


def exact_value(policy):
    """The mean payout of a policy with an infinite deck, apart from the special rule for a natural."""

    @cache
    def value(total, usable_ace, dealer):
        if total > 21:
            return -1
        if total >= 12 and policy(total, dealer, usable_ace):
            return showdown(total, *hit(0, 0, dealer))
        return sum(value(*hit(total, usable_ace, card), dealer) for card in CARDS) / 13

    return np.mean([value(0, 0, dealer) for dealer in CARDS])


def test_monte_carlo_comes_close_to_the_best_blackjack_policy():
    blackjack = resolve(live_blackjack, sab=True)
    params = {"gamma": 1, "alpha": "1 / pair_visits", "epsilon": 0.2}
    policy = rlc.train("monte_carlo", blackjack, episodes=100_000, params=params).policy[0]
    learned = exact_value(lambda *hand: policy[blackjack.encode(hand)] == 0)
    assert exact_value(sticks) - 0.015 < learned <= exact_value(sticks)
    assert exact_value(lambda total, *_: total >= 17) < exact_value(sticks) - 0.03  # the dealer's own rule falls short


def test_a_fickle_passenger_really_changes_destination():
    """In Taxi's table, a move never changes the destination."""
    changes = []

    class Watched(gym.Wrapper):
        def step(self, action):
            before, outcome = self.unwrapped.s, super().step(action)
            changes.append(before % 4 != outcome[0] % 4)
            return outcome

    options = {"steps": 10_000, "params": {"epsilon": 0.5}}
    bare = rlc.train("q_learning", resolve("Taxi-v4", fickle_passenger=True), **options)
    watched = rlc.train("q_learning", lambda: Watched(gym.make("Taxi-v4", fickle_passenger=True)), **options)
    assert len(changes) == 10_000 and any(changes) and np.array_equal(bare.q, watched.q)


@pytest.mark.parametrize(
    ("method", "mistake", "message"),
    [
        ("step", lambda self, action: (0, 1.0, False, {}), r"step\(action\) returns \(observation, reward"),
        ("reset", lambda self: 0, r"reset\(seed="),
        ("step", lambda self, action: self.missing, r"test_live\.py, line \d+: AttributeError"),
    ],
)
def test_a_faulty_environment_is_named(method, mistake, message):
    sound = {"observation_space": gym.spaces.Discrete(2), "action_space": gym.spaces.Discrete(2)}
    sound["reset"] = lambda self, seed=None, options=None: (0, {})
    with pytest.raises(rlc.InputError, match=message):
        rlc.train("q_learning", type("Faulty", (gym.Env,), sound | {method: mistake})(), steps=5)


class Maze(gym.Env):
    """Long episodes, many outcomes of each action, and a mask that changes even when the state does not."""

    observation_space, action_space = gym.spaces.Discrete(40), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, self._info()

    def step(self, action):
        s, chance = int(self.np_random.integers(40)), self.np_random.random()
        return s, float(s % 3 == action), chance < 0.0003, chance > 0.9997, self._info()

    def _info(self):
        return {"action_mask": np.arange(3) != self.np_random.integers(3)}


@pytest.mark.sampled(2)
@pytest.mark.parametrize("name", ["glie_sarsa", "dyna_q", "monte_carlo", "td_lambda", "double_q_learning"])
def test_a_live_run_is_an_agent_in_the_usual_loop(name):
    result = rlc.train(name, Maze, steps=6000, seed=3)
    agent_seed, env_seed = seeds(result.job, 0)
    agent, env = rlc.Agent(name, 40, 3, seed=agent_seed), Maze()
    s, info = env.reset(seed=env_seed)
    for _ in range(6000):
        a = agent.act(s, info["action_mask"])
        s_next, r, terminated, truncated, info = env.step(a)
        agent.update(s, a, r, s_next, terminated, truncated, next_legal=info["action_mask"])
        s, info = env.reset() if terminated or truncated else (s_next, info)
    assert agent.q.any() and np.array_equal(result.q[0], agent.q)
    assert np.array_equal(result.legal[0], agent.legal)
