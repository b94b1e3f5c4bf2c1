"""The compiled Blackjack against Gymnasium's own, and against independent figures."""

from collections import Counter
from functools import cache

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text import blackjack as original

import rlc
from rlc.mdp import LiveEnvironment, blackjack, resolve, tabulate
from rlc.mdp.simulators.paths import paths

OPTIONS = [{"sab": True}, {"sab": False}, {"sab": False, "natural": True}, {"sab": True, "natural": True}]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_every_draw_of_gymnasium_has_the_same_probability(options, monkeypatch):
    """Its own code runs on every order of cards. Hands that differ only in their cards' order are followed once."""
    env, rules = gymnasium.make("Blackjack-v1", **options).unwrapped, resolve("Blackjack-v1", **options).rules
    shares = Counter(original.deck)
    monkeypatch.setattr(original, "draw_card", lambda rng: rng.choice([*shares], p=[n / 13 for n in shares.values()]))

    def distribution(call):
        found = Counter()
        for outcome, probability in paths(call):
            found[outcome] += probability
        return found

    def deal(rng):
        env.np_random, env.dealer, env.player = rng, [original.draw_card(rng)], original.draw_hand(rng)
        return env._get_obs(), original.is_natural(env.player)

    def theirs(rng, hand, showing, action):
        env.np_random, env.player, env.dealer = rng, list(hand), [showing, original.draw_card(rng)]
        return env.step(action)[:3]

    def ours(rng, at, action):
        reached, reward, terminated = rules.move(at, action, rng)
        return rules.numbering.decode(reached.s), reward, terminated

    starts, dealt = distribution(rules.start), Counter()
    for (seen, _), probability in distribution(deal).items():
        dealt[rules.numbering.encode(seen)] += probability
    assert {at.s: p for at, p in starts.items()} == pytest.approx(dealt)

    for hand, showing in [
        ((1, 10), 1),
        ((1, 10), 10),
        ((1, 10), 7),
        ((1, 5, 5), 10),
        ((10, 7), 9),
        ((10, 2), 8),
        ((1, 1), 7),
    ]:
        env.player, env.dealer = list(hand[:2]), [showing]
        [at] = [at for at in starts if at.s == rules.numbering.encode(env._get_obs())]
        for card in hand[2:]:
            env.player.append(card)
            moves = distribution(lambda rng, at=at: rules.move(at, 1, rng)[0])
            [at] = [reached for reached in moves if reached.s == rules.numbering.encode(env._get_obs())]
        for action in (0, 1):
            expected = distribution(lambda rng, given=(hand, showing, action): theirs(rng, *given))
            assert distribution(lambda rng, given=(at, action): ours(rng, *given)) == pytest.approx(expected)


@cache
def with_naturals_in_sight():
    return tabulate(rlc.Simulator(blackjack.reset, blackjack.step, 2**12, 2, {"sab": True, "natural": False}))


def test_the_optimum():
    solution = rlc.solve("value_iteration", with_naturals_in_sight(), params={"gamma": 1})
    assert solution.start_value == pytest.approx(-0.043113, abs=5e-7)


def test_monte_carlo_control_gives_the_figures_of_independent_code():
    game, params = resolve("Blackjack-v1", sab=True), {"gamma": 1, "epsilon": 0.2, "alpha": "1 / pair_visits"}
    result = rlc.train("monte_carlo", game, runs=100, episodes=500_000, bins=1000, params=params, threads=1)
    assert sum(array.nbytes for array in result.measures.values()) < 5e6
    returns, table = result.returns.mean(axis=1), with_naturals_in_sight()
    assert abs(returns.mean() + 0.12059) < 4 * np.hypot(0.00016, returns.std(ddof=1) / 10)
    rows = [game.encode(blackjack.observe(hand, None)) if acts else 0 for hand, acts in enumerate(table.reachable)]
    values = np.array([rlc.evaluate(table, policy[rows], gamma=1).start_value for policy in result.policy])
    assert abs(values.mean() + 0.04673) < 4 * np.hypot(0.00012, values.std(ddof=1) / 10)


def test_only_a_natural_that_matters_keeps_it_from_a_table():
    with pytest.raises(rlc.InputError, match=r"hidden state.* both observed as \(21, \d+, 1\)"):
        tabulate("Blackjack-v1")
    assert tabulate("Blackjack-v1", sab="false").reachable.sum() == 280


def test_only_gymnasiums_own_game_is_replaced(monkeypatch):
    class Generous(original.BlackjackEnv):
        pass

    plain = gymnasium.make("Blackjack-v1", natural=True, sab=False, max_episode_steps=3)
    assert (dict(resolve(plain).params), resolve(plain).max_episode_steps) == ({"natural": True, "sab": False}, 3)
    assert isinstance(resolve(Generous), LiveEnvironment)
    assert isinstance(resolve(gymnasium.Wrapper(plain)), LiveEnvironment)
    monkeypatch.setattr(original, "deck", [1, 10])
    assert isinstance(resolve("Blackjack-v1"), LiveEnvironment)
