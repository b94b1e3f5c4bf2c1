"""Gymnasium's Blackjack as a simulator. Cards are drawn with replacement, and an ace is 1.

A state packs into one number the player's total, the dealer's card, whether an ace counts as 11, and how a natural
is paid. The player does not see the last. Tables take the place of the rules, so that a step has no branch.
"""

from collections import Counter
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from rlc.mdp.simulators.simulator import Simulator

DECK = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10)
STATES = (32, 11, 2)
_PLAIN, _OUTRIGHT, _BONUS = range(3)  # a natural may win unless the dealer has one too, or earn 1.5


def blackjack(name: str, natural: bool, sab: bool) -> Simulator:
    return Simulator(reset, step, STATES, 2, {"natural": natural, "sab": sab}, observe=observe, name=name)


def standing_for(env: Any) -> Simulator | None:
    """The simulator of an environment that is Gymnasium's own Blackjack, unchanged."""
    from gymnasium.envs.toy_text import blackjack as original

    from rlc.mdp import gym

    if not gym.is_unchanged(env, original.BlackjackEnv) or tuple(original.deck) != DECK:
        return None
    simulator = blackjack(gym.name_of(env), bool(env.unwrapped.natural), bool(env.unwrapped.sab))
    return simulator.with_time_limit(limit) if (limit := gym.time_limit(env)) else simulator


def _with_card(total: int, ace: int, card: int) -> tuple[int, int]:
    low = total - 10 * ace + card
    ace = int((ace | (card == 1)) & (low <= 11))
    return low + 10 * ace, ace


@cache
def _dealer_scores(total: int, ace: int) -> Counter[int]:
    """The probability of each score that the dealer ends with. To go bust scores 0."""
    if total >= 17:
        return Counter({total if total <= 21 else 0: 1})
    scores: Any = Counter()
    for card in DECK:
        scores.update({score: odds / 13 for score, odds in _dealer_scores(*_with_card(total, ace, card)).items()})
    return scores


def _packed(total: int, ace: int, showing: int) -> int:
    return total << 7 | showing << 3 | ace << 2


def _tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each state, the odds of a win and of no loss; and what follows, and is paid, for each event.

    The events are a win, a draw and a loss, and then each card.
    """
    odds, after, pay = np.zeros((2**12, 2)), np.zeros((2**12, 16), np.uint16), np.zeros((2**12, 16), np.float32)
    for total, ace, showing in product(range(4, 22), range(2), range(1, 11)):
        hand, scores = _packed(total, ace, showing), _dealer_scores(*_with_card(0, 0, showing))
        beaten = sum(share for score, share in scores.items() if score < total)
        drawn = [_with_card(total, ace, card) for card in DECK]
        odds[hand : hand + 3] = beaten, 1.0 if total == 21 else beaten + scores[total]
        after[hand : hand + 3] = hand, hand, hand, *(_packed(*new, showing) for new in drawn)
        pay[hand : hand + 3] = 1, 0, -1, *(-(new_total > 21) for new_total, _ in drawn)
        odds[hand + _OUTRIGHT, 0] = 1 - DECK.count(11 - showing) / 13 * (showing in (1, 10))
        pay[hand + _BONUS, 0] = 1.5
    return odds, after, pay


_ODDS, _AFTER, _PAY = _tables()
_DEALS = np.array([_packed(*_with_card(*_with_card(0, 0, a), b), c) for a, b, c in product(DECK, repeat=3)], np.uint16)


def reset(rng: Any, p: Any) -> int:
    hand = int(_DEALS[rng.integers(13**3)])
    return hand + (hand >> 7 == 21) * (_OUTRIGHT if p.sab else _BONUS if p.natural else _PLAIN)


def step(hand: int, hits: int, rng: Any, p: Any) -> tuple[int, float, bool]:
    """One draw is the player's next card, or all of the dealer's. The masks spare the checks of the indices."""
    luck, hand = rng.random(), hand & (2**12 - 1)
    showdown = int(luck >= _ODDS[hand, 0]) + int(luck >= _ODDS[hand, 1])
    event = (showdown + hits * (3 + int(13 * luck) - showdown)) & 15
    after = int(_AFTER[hand, event])
    return after, float(_PAY[hand, event]), (after >> 7 > 21) | (hits == 0)


def observe(hand: int, p: Any) -> tuple[int, int, int]:
    return hand >> 7, hand >> 3 & 15, hand >> 2 & 1
