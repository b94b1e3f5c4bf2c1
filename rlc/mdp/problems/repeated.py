"""Repeated games whose players remember the last few rounds.

A state has the actions of those rounds, the oldest round first and in the order of the players, counted row-major.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlc.mdp.games.game import Game
from rlc.mdp.games.players import MAX_PLAYERS, check_players
from rlc.support.diagnostics import InputError
from rlc.support.validators import check_size, real, whole

PRISONERS_DILEMMA = (((3, 3), (0, 5)), ((5, 0), (1, 1)))  # action 0 cooperates, and 1 defects
_MOST_MEMORY = 26
_HALVINGS = 100


def matrix_game(payoffs: Sequence[Any] = PRISONERS_DILEMMA, memory: int = 1, random_start: bool = False) -> Game:
    """`payoffs[a][b]` has each player's reward for the actions a and b, and likewise for more players.

    Each player sees itself first in every round, and then the players after it. At the start all have played 0.
    """
    table = _payoff_table(payoffs)
    counts, players = table.shape[:-1], table.shape[-1]
    rounds = np.arange(math.prod(counts)).reshape(counts)
    turns = (np.roll(np.arange(players), -player) for player in range(players))
    views = np.array([np.argsort(rounds.transpose(turn).ravel()) for turn in turns])
    memory, joint = _memory(memory, counts), rounds.size

    def observe(state: int, player: int, p: Any) -> int:
        seen, place = 0, 1
        for _ in range(memory):
            seen += place * p.views[player, state // place % joint]
            place *= joint
        return seen

    params = {"payoffs": table.reshape(-1, players), "views": views}
    return Game(*_rules(counts, memory, random_start), params, observe=observe, name="matrix_game")


def pricing(
    firms: int = 2,
    prices: int = 15,
    memory: int = 1,
    mu: float = 0.25,
    quality: float = 2.0,
    outside: float = 0.0,
    cost: float = 1.0,
    margin: float = 0.1,
) -> Game:
    """The logit market of Calvano, Calzolari, Denicolò and Pastorello (2020).

    `params["prices"]` are evenly spaced from the Nash price to the monopoly price, and `margin` of that span beyond.
    """
    firms, prices = whole("firms", firms, 2, MAX_PLAYERS), whole("prices", prices, 2)
    counts = (prices,) * firms
    memory, margin, mu = _memory(memory, counts), real("margin", margin, 0), real("mu", mu, 1e-3)
    quality, outside, cost = real("quality", quality), real("outside", outside), real("cost", cost)

    def shares(offered: np.ndarray) -> np.ndarray:
        """The last axis is the firm."""
        appeal = (quality - offered) / mu
        return np.exp(appeal - np.logaddexp(np.logaddexp.reduce(appeal, axis=-1, keepdims=True), outside / mu))

    def best_price(owned: int) -> tuple[float, float]:
        """The common price at which an owner of so many firms wants no change, and each firm's profit at it."""
        low, high = cost, cost + max(0.0, quality - outside - cost) + mu * (firms + 2)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            share = shares(np.full(firms, middle))[0]
            low, high = (middle, high) if (middle - cost) * (1 - owned * share) < mu else (low, middle)
        return low, float((low - cost) * share)

    (nash, competitive), (monopoly, collusive) = best_price(1), best_price(firms)
    if not collusive > competitive * (1 + 1e-9):
        raise InputError("in this market hardly anyone buys, so collusion gains nothing: raise quality, or lower cost")
    grid = np.linspace(nash - margin * (monopoly - nash), monopoly + margin * (monopoly - nash), prices)
    offered = grid[np.indices(counts).reshape(firms, -1).T]
    profits = (offered - cost) * shares(offered)
    return Game(
        *_rules(counts, memory, random_start=True),
        {"payoffs": profits, "prices": grid},
        profit_range=(competitive, collusive),
        initial_rewards=profits[:, 0].reshape(prices, -1).mean(axis=1),  # against rivals who price at random
        name="pricing",
    )


def _rules(
    counts: tuple[int, ...], memory: int, random_start: bool
) -> tuple[Callable[..., Any], Callable[..., Any], int, tuple[int, ...]]:
    """The reset, step, states and actions of a game that pays a row of `p.payoffs` for each joint action."""
    joint = math.prod(counts)
    players, states, kept = len(counts), joint**memory, joint ** max(0, memory - 1)
    starts = states if random_start else 1

    def reset(rng: Any, p: Any) -> int:
        return rng.integers(starts)

    def step(state: int, actions: tuple[int, ...], rng: Any, p: Any) -> tuple[int, np.ndarray, bool]:
        played = 0
        for player in range(players):
            played = played * counts[player] + actions[player]
        return (state % kept * joint + played if memory else 0), p.payoffs[played], False

    return reset, step, states, counts


def _memory(memory: int, counts: tuple[int, ...]) -> int:
    memory, joint = whole("memory", memory, 0, _MOST_MEMORY), math.prod(counts)
    check_size(joint**memory, max(counts), joint * len(counts))
    return memory


def _payoff_table(payoffs: Any) -> np.ndarray:
    try:
        table = np.array(payoffs, np.float64)
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim < 2 or table.shape[-1] != table.ndim - 1 or not table.size or not np.isfinite(table).all():
        example = str(PRISONERS_DILEMMA).translate(str.maketrans("()", "[]"))
        raise InputError(f"payoffs needs a reward for each player at each joint action, as in {example}")
    check_players("matrix_game", table.shape[-1])
    return table
