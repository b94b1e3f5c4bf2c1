"""The mean rewards of a game's players, when they play on after a run.

Play is cut into windows, each twice as long as the last. It has closed a cycle if it returns to the place at which a
window began, with nothing drawn at random since. The means are then exact. Otherwise they are those of the last
window, up to a late return to its first place if there is one, so that a cycle of any length counts in whole rounds.
"""

from typing import Any

import numpy as np

from .chance import GOLDEN, scramble
from .jit import inline
from .records import NEVER


@inline
def mixed(place: np.uint64, number: float) -> np.uint64:
    """A hash of one more number."""
    return scramble(place + GOLDEN + np.float64(number).view(np.uint64))


@inline
def place_in_episode(cursor: Any, budget: Any) -> np.uint64:
    """A hash of whether the episode has ended and, under a time limit, of its length."""
    return mixed(np.uint64(cursor.status), 0 if budget.time_limit == NEVER else cursor.step - cursor.began)


@inline
def begin_window(play: Any, sums: np.ndarray, window: int, place: np.uint64, draws: np.uint64) -> None:
    play.window, play.steps, play.has_mean, play.place, play.draws = window, 0, 0, place, draws
    sums[:] = 0.0


@inline
def tally(play: Any, sums: np.ndarray, means: np.ndarray, place: np.uint64, draws: np.uint64, longest: int) -> bool:
    """Count a step whose rewards are in the sums. Returns whether the means are final."""
    play.steps += 1
    is_back, is_last = place == play.place, play.steps == play.window
    is_cycle = is_back and draws == play.draws
    if is_cycle or (is_back and 2 * play.steps > play.window) or (is_last and not play.has_mean):
        play.has_mean = 1
        for player in range(len(sums)):
            means[player] = sums[player] / play.steps
    if is_cycle or (is_last and play.window >= longest):
        return True
    if is_last:
        begin_window(play, sums, 2 * play.window, place, draws)
    return False
