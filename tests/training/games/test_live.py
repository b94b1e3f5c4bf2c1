"""PettingZoo's parallel environments."""

import numpy as np
import pytest
import xarray
from pettingzoo.utils import BaseParallelWrapper, parallel_to_aec

import rlc
from rlc.runtime.records import stream
from rlc.training.live.lanes import seeds
from tests.training.games.examples import Race, agents_of

PLAYERS = rlc.Players("sarsa", "q_learning")
REQUEST = {"episodes": 200, "max_episode_steps": 6, "params": {"alpha": 0.3, "player1.epsilon": 0.4}}


def test_a_live_game_equals_its_learners_driven_as_agents():
    result, run, returns = rlc.train(PLAYERS, BaseParallelWrapper(Race()), runs=2, **REQUEST), 1, np.zeros((2, 200))
    keys, env, game = [seeds(own.job, run) for own in result.players], Race(), result.job.env
    agents = agents_of(result, run, [stream(key)[0] for key, _ in keys])

    def seen(observations, name):
        player = Race.possible_agents.index(name)
        mask = observations[name]["action_mask"] if player else None
        return player, game.encode(observations[name], player), mask

    for episode in range(200):
        observations, _ = env.reset(seed=None if episode else keys[0][1])
        for t in range(6):
            before = {name: seen(observations, name) for name in env.agents}
            actions = {name: agents[player].act(s, mask) for name, (player, s, mask) in before.items()}
            observations, rewards, ends, _, _ = env.step({name: a + (name == "fast") for name, a in actions.items()})
            for name, (player, s, _) in before.items():
                _, s_next, mask = seen(observations, name)
                agents[player].update(s, actions[name], rewards[name], s_next, ends[name], t == 5, next_legal=mask)
                returns[player, episode] += rewards[name]
            if not env.agents:
                break
    for own, agent, own_returns in zip(result.players, agents, returns, strict=True):
        np.testing.assert_array_equal(own.q[run], agent.q)
        np.testing.assert_array_equal(own.returns[run], own_returns)
    assert not result.players[1].legal.all()
    assert 0.5 < result.greedy_rewards[run, 0] < 0.8  # 2.5 a race, which the slow runner makes last about 3.7 steps


def test_saved_results_resume_until_the_game_is_edited(tmp_path, monkeypatch):
    first = rlc.sweep(PLAYERS, Race, runs=2, out=tmp_path, **REQUEST)
    assert first.q.sel(player=1).notnull().sum(["state", "action"]).values.tolist() == [[15, 15]]
    (tmp_path / "shards" / "1-0.npz").unlink()
    xarray.testing.assert_identical(rlc.sweep(PLAYERS, Race, runs=2, out=tmp_path, **REQUEST), first)
    monkeypatch.setattr(Race, "close", lambda self: None, raising=False)
    with pytest.raises(rlc.InputError, match="race has changed since"):
        rlc.sweep(PLAYERS, Race, runs=2, out=tmp_path, **REQUEST)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda answer: (answer[0], {"fast": 1}, *answer[2:]), r"race \(agent slow\) has acted, but gets no reward"),
        (lambda answer: (answer[0], dict.fromkeys(answer[1], np.nan), *answer[2:]), "gave the reward nan"),
        (lambda answer: ({}, *answer[1:]), "has no observation after a step"),
        (lambda answer: answer[:4], "In PettingZoo, reset"),
    ],
)
def test_a_wrong_answer_is_named(damage, message):
    class Damaged(Race):
        def step(self, actions):
            return damage(super().step(actions))

    with pytest.raises(rlc.InputError, match=message):
        rlc.train(PLAYERS, Damaged, **REQUEST)


@pytest.mark.filterwarnings("ignore:The base environment")
def test_agents_that_take_turns_are_refused():
    with pytest.raises(rlc.InputError, match="race is an AECEnv"):
        rlc.resolve(parallel_to_aec(Race()))


def test_spaces_are_functions_of_the_agent():
    class Fixed(Race):
        action_space = Race().action_space("slow")

    with pytest.raises(rlc.InputError, match=r"must have possible_agents, observation_space\(agent\)"):
        rlc.resolve(Fixed)


def test_agents_leave_only_when_their_episode_ends():
    class Deserted(Race):
        def step(self, actions):
            answer = super().step(actions)
            self.agents = []
            return answer

    with pytest.raises(rlc.InputError, match="race has no agents left"):
        rlc.train(PLAYERS, Deserted, **REQUEST)
