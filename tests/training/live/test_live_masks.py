"""An environment's action mask is honoured."""

import re

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv

import rlc
from rlc.mdp import LiveEnvironment, resolve, tabulate
from rlc.plots import charts
from tests.experiments.common import command

PARAMS = {"alpha": 0.5, "gamma": 1, "epsilon": 0.5}


class Items(gym.Env):
    """Take two of three items worth 1, 2 and 3, less a `cost`. With `blind`, only the mask shows what is gone."""

    observation_space, action_space = gym.spaces.Discrete(4), gym.spaces.Discrete(3, start=1)

    def __init__(self, blind=False, cost=0.0):
        self.blind, self.cost = blind, cost

    def reset(self, *, seed=None, options=None):
        self.taken = []
        return 0, self.info()

    def step(self, item):
        self.taken.append(item)
        over = len(self.taken) == 2
        return 0 if self.blind or over else item, item - self.cost, over, False, self.info()

    def info(self):
        return {"action_mask": np.array(self.mask(), np.int8)}

    def mask(self):
        return [item not in self.taken and len(self.taken) < 2 for item in (1, 2, 3)]


class ItemsByMethod(Items):
    action_masks = Items.mask

    def info(self):
        return {}


class ItemsMaskedOnlyAtTimes(Items):
    def info(self):
        return super().info() if self.taken else {}


@pytest.mark.parametrize("algorithm", ["q_learning", "sarsa", "double_q_learning", "dyna_q", "monte_carlo"])
@pytest.mark.parametrize(
    "env", [Items, Items(blind=True), gym.wrappers.TimeLimit(ItemsByMethod(), 9), ItemsMaskedOnlyAtTimes(blind=True)]
)
def test_no_item_is_taken_twice(algorithm, env):
    assert set(rlc.train(algorithm, env, episodes=200, params=PARAMS).returns.flat) == {3, 4, 5}


def test_values_and_policies_count_only_legal_actions():
    result = rlc.train("q_learning", Items(cost=10), runs=2, episodes=400, params=PARAMS)
    assert result.q[:, 0].max(axis=1) == pytest.approx([-15, -15])
    assert result.policy[:, 1:].tolist() == [[2, 2, 1]] * 2


def test_a_mask_can_be_turned_off():
    for env in (resolve(Items, action_mask="false"), resolve(ItemsByMethod(), action_mask=False)):
        assert rlc.train("q_learning", env, episodes=200, params=PARAMS).returns.max() == 6
    with pytest.raises(rlc.InputError, match="action_mask must be true or false"):
        resolve(Items, action_mask="flase")


def items_with(key=None, **methods):
    info = (lambda self: {key: self.mask()}) if key else (lambda self: {})
    return type("Shop", (Items,), {"info": info, **methods})


def best_return(env, **options):
    return rlc.train("q_learning", resolve(env, **options), episodes=200, params=PARAMS).returns.max()


@pytest.mark.parametrize("name", ["action_masks", "action_mask", "valid_action_mask", "get_legal_actions_mask"])
def test_other_plain_names_for_a_mask_are_honoured(name):
    for env in (items_with(name), items_with(**{name: Items.mask}), items_with(**{name: property(Items.mask)})):
        assert best_return(env) == 5


@pytest.mark.parametrize(
    ("env", "name"),
    [
        *((items_with(key), f'info["{key}"]') for key in ("mask", "legal_actions", "invalid_action_mask")),
        (items_with(illegal_action_mask=Items.mask), "illegal_action_mask()"),
        (items_with(action_mask=lambda self, state: self.mask()), "action_mask()"),
    ],
)
def test_what_may_be_a_mask_is_refused_by_name(env, name):
    with pytest.raises(rlc.InputError, match=f"Shop has {re.escape(name)}, which may be meant.*action_mask=false"):
        best_return(env)
    assert best_return(env, action_mask=False) == 6


def test_what_is_only_named_like_a_mask_is_no_obstacle():
    others = {"mask": 1.0, "pixel_mask": [1, 0, 1], "illegal_actions": 2, "valid_action": True, 3: [0]}
    assert best_return(items_with(info=lambda self: others, action_mask=True, use_action_mask=False)) == 6
    helped = type("Helped", (Items,), {"action_mask": lambda self, state: None})
    assert best_return(helped) == 5


class Reversed(gym.ActionWrapper):
    def action(self, item):
        return 4 - item


class ReversedWithMask(Reversed):
    def action_masks(self):
        return self.unwrapped.mask()[::-1]


@pytest.mark.parametrize("env", [Items, ItemsByMethod])
def test_a_wrapper_that_maps_actions_must_map_the_mask(env):
    with pytest.raises(rlc.InputError, match=r"Reversed maps the actions .* a method action_masks\(\)"):
        best_return(Reversed(env()))
    assert best_return(gym.wrappers.TimeLimit(ReversedWithMask(env()), 9)) == 5


def test_a_factory_that_has_an_option_of_that_name_keeps_it():
    live = resolve(lambda action_mask=True: Items(blind=not action_mask), action_mask="false")
    assert live.make().blind


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ([1, 1], r"gave the mask \[1, 1\], but .* must be booleans of the shape"),
        ([0, 1, 2], "must be booleans"),
        ([0, np.nan, 1], "must be booleans"),
        ("all", "must be booleans"),
        ([0, 0, 0], "no legal action at the observation 0, where the episode goes on"),
    ],
)
def test_a_bad_mask_is_named(mask, message):
    env = type("Faulty", (Items,), {"info": lambda self: {"action_mask": mask}})
    with pytest.raises(rlc.InputError, match=f"Faulty.*{message}.*action_mask=false"):
        rlc.train("q_learning", env, episodes=1)


def test_a_mask_of_zeros_at_a_time_limit_does_not_end_the_value():
    class Cut(Items):
        def step(self, item):
            _, reward, over, _, info = super().step(item)
            return 0, reward, False, over, info

    q = rlc.train("q_learning", Cut, episodes=1000, params=PARAMS | {"gamma": 0.5}).q
    assert q[0, 0].min() > 3  # with no value after the cut, item 1 would be worth at most 1 + 0.5 * 4


class CountsUseless(gym.Wrapper):
    """Pays 1 for an action that Taxi's mask marks."""

    def step(self, action):
        useless = not self.unwrapped.action_mask(self.unwrapped.s)[action]
        observation, _, *rest = super().step(action)
        return observation, float(useless), *rest


def test_taxis_own_mask_is_off_unless_it_is_asked_for():
    def useless(**options):
        return rlc.train("sarsa", resolve(CountsUseless(gym.make("Taxi-v4")), **options), steps=300).rewards.sum()

    assert useless() > 100 and useless(action_mask=True) == 0
    assert rlc.train("sarsa", resolve("Taxi-v4", fickle_passenger=True), steps=10).legal is None
    taxi, table = gym.make("Taxi-v4").unwrapped, tabulate("Taxi-v4", action_mask="true")
    np.testing.assert_array_equal(table.legal, [taxi.action_mask(s) for s in range(500)])
    assert tabulate("Taxi-v4").legal.all() and not rlc.MDP.from_gymnasium(taxi, action_mask=True).legal.all()


def test_taxis_own_mask_is_off_in_an_environment_that_holds_one():
    class Holder(gym.Env):
        def __init__(self):
            self.taxi = CountsUseless(gym.make("Taxi-v4"))
            self.observation_space, self.action_space = self.taxi.observation_space, self.taxi.action_space

        def reset(self, *, seed=None, options=None):
            return self.taxi.reset(seed=seed)

        def step(self, action):
            return self.taxi.step(action)

    useless = [rlc.train("sarsa", resolve(Holder, action_mask=on), steps=300).rewards.sum() for on in (None, True)]
    assert useless[0] > 100 and useless[1] == 0


def test_a_wrappers_own_mask_on_taxi_is_honoured():
    class OnlyNorth(gym.Wrapper):
        def step(self, action):
            observation, _, terminated, truncated, _ = super().step(action)
            return observation, action, terminated, truncated, {"action_mask": np.arange(6) == 1}

    assert (rlc.train("sarsa", OnlyNorth(gym.make("Taxi-v4")), steps=50).rewards[0, 1:] == 1).all()


def test_a_table_that_leaves_out_a_mask_is_not_used():
    class OnlyRight(FrozenLakeEnv):
        def action_masks(self):
            return [0, 0, 1, 0]

    assert isinstance(resolve(OnlyRight), LiveEnvironment) and tabulate(OnlyRight, action_mask=False).legal.all()


@pytest.mark.parametrize(("saving", "drawing"), [("", ""), ("", "--run 1"), ("--summary", "")])
def test_maps_of_saved_runs_show_only_legal_actions(saving, drawing, tmp_path, monkeypatch, capsys):
    panels = {}
    monkeypatch.setattr(charts, "plot_maps", lambda problem, drawn, path: panels.update(drawn))
    env = resolve(Items, cost=10)
    rlc.sweep("q_learning", env, runs=2, episodes=400, params=PARAMS, summary=bool(saving), out=tmp_path)
    assert command(capsys, f"plot --kind maps {drawing}", tmp_path)[0] == 0
    [(_, policy)] = panels.values()
    assert policy[1:].tolist() == [2, 2, 1]
