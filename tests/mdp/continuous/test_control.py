"""The compiled control tasks against Gymnasium's own."""

import math

import gymnasium
import numpy as np
import pytest

import rlc
from rlc.mdp.control import angles
from rlc.mdp.simulators.rules import Position

BINS = rlc.Bins(counts=2)


def pump(observation):
    return 2 * int(observation[-1] > 0)


@pytest.mark.parametrize(
    ("name", "options", "changes", "policy"),
    [
        ("CartPole-v1", {}, {}, lambda seen: int(seen[2] + seen[3] > 0)),
        (
            "CartPole-v1",
            {"sutton_barto_reward": True},
            {"length": 1.0, "polemass_length": 0.1, "force_mag": 6.0},
            lambda seen: 1,
        ),
        ("MountainCar-v0", {}, {}, pump),
        ("MountainCar-v0", {"goal_velocity": 0.03}, {"gravity": 0.002}, pump),
        ("Acrobot-v1", {}, {}, pump),
        ("Acrobot-v1", {}, {"LINK_MASS_2": 0.7, "LINK_COM_POS_1": 0.4, "MAX_VEL_2": 5.0}, pump),
    ],
)
def test_each_step_is_gymnasiums(name, options, changes, policy):
    env, rng, ends = gymnasium.make(name, **options), np.random.default_rng(0), 0
    vars(env.unwrapped).update(changes)
    simulator = rlc.resolve(env, states=BINS)
    assert (simulator.max_episode_steps, simulator.n_actions) == (env.spec.max_episode_steps, env.action_space.n)
    rules, is_over = simulator.rules, True
    for step in range(1500):
        if is_over:
            seen, _ = env.reset(seed=step)
            assert rules.start(np.random.default_rng(step)).state == pytest.approx(env.unwrapped.state, abs=1e-8)
        action = int(rng.integers(env.action_space.n)) if rng.random() < 0.15 + 0.7 * (step > 1000) else policy(seen)
        at, reward, terminated = rules.move(Position(tuple(map(float, env.unwrapped.state)), 0), action, rng)
        seen, *answer, truncated, _ = env.step(action)
        assert [reward, terminated] == answer
        assert at.state == pytest.approx(tuple(env.unwrapped.state), abs=1e-11)
        assert rules.observation(at.state) == pytest.approx(seen.tolist(), rel=1e-7, abs=1e-9)
        is_over, ends = terminated or truncated, ends + terminated
    assert ends > 1


def test_a_mass_can_be_given_with_the_id_and_changes_the_motion():
    def speed(**options):
        pole = rlc.resolve("CartPole-v1", states=BINS, **options)
        return pole.rules.move(Position((0.0, 0.0, 0.0, 0.0), 0), 1, None)[0].state[1]

    assert speed() == pytest.approx(0.02 * 10 / (1.1 - 0.075))
    assert speed(masscart="3") == pytest.approx(0.02 * 10 / (3.1 - 0.075))


def test_an_object_whose_numbers_disagree_is_stepped_as_it_is():
    env = gymnasium.make("CartPole-v1")
    env.unwrapped.masscart = 3.0  # Gymnasium goes on with its old total_mass
    assert rlc.resolve(env, states=BINS).live


@pytest.mark.parametrize("name", ["CartPole-v1", "Acrobot-v1"])
def test_the_compiled_task_equals_plain_python(name):
    from rlc.verification.search import search
    from rlc.verification.training import simulator_check

    check = simulator_check(rlc.load("sarsa"), {}, rlc.resolve(name, states=rlc.Bins(counts=3)), lanes=2)
    assert search(check, 50, 0).failure is None


def test_the_series_are_the_sine_and_the_cosine():
    for angle in np.linspace(-7, 7, 2001):
        assert (angles.sine(angle), angles.cosine(angle)) == pytest.approx(
            (math.sin(angle), math.cos(angle)), abs=3e-15
        )


@pytest.mark.parametrize("changes", [{"book_or_nips": "nips"}, {"torque_noise_max": 0.1}, {"_terminal": lambda: False}])
def test_other_rules_are_stepped_live(changes):
    env = gymnasium.make("Acrobot-v1")
    vars(env.unwrapped).update(changes)
    assert rlc.resolve(env, states=BINS).live


def test_a_policy_that_is_learned_here_balances_gymnasiums_pole():
    pole = rlc.resolve("CartPole-v1", states=rlc.Tiles(counts=4))
    agent = rlc.train("sarsa_lambda", pole, episodes=1000, params={"epsilon": 0.01, "lambda": 0.5}, q0=100).agent()
    env = gymnasium.make("CartPole-v1")
    for seed in range(5):
        seen, _ = env.reset(seed=seed)
        for _ in range(500):
            seen, _, has_fallen, *_ = env.step(agent.policy_at(seen))
            assert not has_fallen
