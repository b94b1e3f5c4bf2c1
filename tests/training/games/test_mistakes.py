"""What is wrong with a game or a request is named."""

import numpy as np
import pytest

import rlc
from rlc.cli import main
from tests.training.games.examples import FISHERY, GRIM, begin_fishing, fish


def start(rng, p):
    return 0


@pytest.mark.parametrize("call", [rlc.train, rlc.sweep])
@pytest.mark.parametrize(
    ("algorithm", "problem", "request_", "message"),
    [
        (rlc.Players("sarsa"), "pricing", {}, "pricing has 2 players, but the number of specs is 1"),
        ("sarsa", FISHERY, {"params": [{}, {}]}, "fishery has 3 players, but the number of parameter sets is 2"),
        ("sarsa", "pricing", {"params": rlc.Players({}, {}, {})}, "the number of parameter sets is 3"),
        ("sarsa", "pricing", {"q0": rlc.Players(0, 0, 0)}, "the number of entries of q0 is 3"),
        ("sarsa", "pricing", {"params": {"player2.alpha": 1}}, "players of pricing are numbered 0 to 1"),
        (rlc.Players("sarsa", GRIM), "pricing", {"params": {"player1.alpha": 1}}, "player 1: grim has no parameter"),
        (rlc.Players("sarsa", GRIM), "pricing", {"params": {"lambda": 1}}, "none of sarsa, grim has a parameter"),
        ("sarsa", "pricing", {"params": {"p1.alpha": 1}}, "a name such as player1.alpha"),
        ("sarsa", "pricing", {"params": {"alpha": rlc.Players(0, 1)}}, "a name such as player1.alpha"),
        (rlc.Players(["sarsa", "sarsa"]), "pricing", {}, r"Players\(\*entries\)"),
        (rlc.Players("sarsa", "sarsa"), "cliff", {}, "cliff is no game"),
        ("sarsa", "cliff", {"params": rlc.Players({})}, "cliff is no game"),
        ("sarsa", "pricing", {"device": "cuda"}, "pricing is a game, which cannot run on a GPU"),
        ("sarsa", "pricing", {"record": "regret"}, "cannot record 'regret'.*pricing is a game"),
        ("sarsa", "pricing", {"params": {"gamma": "1 - 1 / (step + 2)"}}, "need one fixed gamma"),
        (GRIM, "matrix_game", {"until_stable": 5}, "no player learns a greedy policy"),
        (GRIM, "cliff", {"until_stable": 5}, "grim learns nothing"),
        ("monte_carlo", "pricing", {}, "learns when an episode ends"),
        ("sarsa", ["pricing", "pricing"], {}, "pricing is a game, so it cannot be one of the problems of a list"),
        ("sarsa", "pricing", {"params": {"env.firms": 8}}, "past the limit"),
        ("sarsa", "matrix_game", {"params": {"env.payoffs": [[1, 2], [3, 4]]}}, "a reward for each player"),
    ],
)
def test_a_bad_request(call, algorithm, problem, request_, message):
    with pytest.raises(rlc.InputError, match=message):
        call(algorithm, problem, steps=10, **request_)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rlc.train(["sarsa", "sarsa"], "pricing", steps=1), r"name each player's spec with rlc.Players"),
        (lambda: rlc.sweep("sarsa", "pricing", steps=10, exact=True), "no exact values"),
        (lambda: rlc.sweep("sarsa", "pricing", {"env.firms": [2, 3]}, steps=10), "env.firms changes n_states"),
        (lambda: rlc.sweep(["sarsa", rlc.Players("sarsa", "sarsa")], "pricing", steps=10), "given twice"),
        (
            lambda: rlc.sweep("sarsa", "pricing", {"alpha": [0, 1]}, steps=10, params=[{"alpha": 1}, {"alpha": 1}]),
            "nothing that uses alpha",
        ),
        (lambda: rlc.solve("value_iteration", "pricing"), "pricing is a game"),
        (lambda: rlc.recover("delta_rule", "matrix_game"), "matrix_game is a game"),
        (lambda: rlc.verify("sarsa", env="matrix_game"), "matrix_game is a game"),
        (lambda: rlc.resolve(rlc.resolve("pricing"), prices=np.ones(15)), "prices"),
        (lambda: rlc.Phases({0: FISHERY, 5: FISHERY}), "fishery is a game, so it cannot be one of the phases"),
        (lambda: rlc.Game(begin_fishing, fish, 4, 2), "a number for each player"),
        (lambda: rlc.Game(begin_fishing, fish, 4, (2,) * 17), "a game has 1 to 16"),
        (lambda: rlc.Game(begin_fishing, fish, rlc.Players(4), (2, 2)), "the number of entries of states is 1"),
        (lambda: rlc.Game(begin_fishing, fish, 4, (2, 2), observe=start), r"observe\(state, player, p\)"),
        (lambda: rlc.Game(begin_fishing, fish, 4, (2, 2), profit_range=(1, 1)), "two different mean rewards"),
        (lambda: rlc.Game(begin_fishing, fish, 4, (2, 2), initial_rewards=[1]), "each of the 2 actions"),
    ],
)
def test_other_mistakes(call, message):
    with pytest.raises(rlc.InputError, match=message):
        call()


@pytest.mark.parametrize(
    "step", [lambda s, actions, rng, p: (0, 1.0, False), lambda s, actions, rng, p: (0, (1, 2, 3), False)]
)
def test_a_wrong_number_of_rewards(step):
    with pytest.raises(rlc.InputError, match=r"actions=\(\d, \d\)\) gives the rewards .* each of the 2 players"):
        rlc.train("q_learning", rlc.Game(start, step, 1, (2, 2)), steps=10)


def test_a_failure_during_a_run_is_told_as_the_player_that_met_it_sees_it():
    def step(s, actions, rng, p):
        return min(s + 1, 9), p.paid[: 2 - (s == p.short)], False

    def observe(s, player, p):
        return s * player * p.scale

    game = rlc.Game(start, step, 10, (2, 2), {"paid": np.ones(2), "short": -1, "scale": 1}, observe=observe)
    for options, message in [
        ({"short": 3}, r"gives the rewards array\(\[1.\]\), but .* after 3 steps"),
        ({"paid": [0, np.inf]}, "gives the reward inf"),
        ({"scale": 2}, "the state 5, observed by player 1 as 10"),
    ]:
        with pytest.raises(rlc.InputError, match=message):
            rlc.train(GRIM, rlc.resolve(game, **options), steps=10)


def test_a_profit_range_follows_the_parameters():
    game = rlc.Game(begin_fishing, fish, 4, (2, 2), {"growth": 2.0}, profit_range=lambda p: (0, p.growth))
    assert rlc.resolve(game, growth=3).pinned(0).profit_range == (0, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [("policy: number(s) % 2", r"actions\(s\) == \.\.\."), ("policy: actions(s) == (normal() > 1)", "no formula")],
)
def test_a_wrong_strategy(text, message):
    with pytest.raises(rlc.SpecError, match=message):
        rlc.parse_spec(text)


def test_a_space_after_a_comma_is_named(capsys):
    assert main(["run", "q_learning,", "sarsa", "--env", "pricing"])
    assert "and no space" in capsys.readouterr().err
