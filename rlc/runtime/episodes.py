"""The tables of outcomes and the bookkeeping of the training loop, whose layouts are in `records`."""

import math
from typing import Any

import numpy as np

from .chance import lowest_bit, next_word, split
from .jit import inline, rarely
from .records import BETWEEN_EPISODES, NEVER, RUNNING, SORTED_LANES


@inline
def unpack(code: int) -> tuple[np.int64, bool]:
    """The s' and terminated of an outcome."""
    return np.int64(code) >> 1, np.int64(code) & 1 != 0


@inline
def world_word(stream: Any) -> np.uint64:
    """The stream's next word. Each is made one draw early, so that a step need not wait for it."""
    word, stream[1] = stream[1], next_word(stream)
    return word


@inline
def refined(world: np.ndarray, tails: np.ndarray, outcome: np.uint64, word: np.uint64) -> np.uint64:
    """Once in four billion draws, a ticket is an outcome's last. The word's lower half then decides."""
    while rarely(word >> np.uint64(32) == world[outcome].last_ticket) and word & np.uint64(0xFFFFFFFF) > tails[outcome]:
        outcome += np.uint64(1)
    return outcome


@inline
def draw_among(world: np.ndarray, tails: np.ndarray, first: int, count: int, word: np.uint64) -> np.uint64:
    """One of a few outcomes, with no branch for the processor to guess."""
    ticket, outcome = word >> np.uint64(32), first
    for k in range(count - 1):
        outcome += ticket > world[first + k].last_ticket
    return refined(world, tails, np.uint64(outcome), word)


@inline
def look_up(
    world: np.ndarray, tails: np.ndarray, guide: np.ndarray, first: int, count: int, word: np.uint64
) -> np.uint64:
    """One of many outcomes. Their tickets are cut into twice as many equal cells, and `guide` has each cell's first."""
    ticket = word >> np.uint64(32)
    outcome = np.uint64(guide[np.uint64(2 * first) + (ticket * np.uint64(2 * count) >> np.uint64(32))])
    outcome += np.uint64(ticket > world[outcome].last_ticket)
    while rarely(ticket > world[outcome].last_ticket):
        outcome += np.uint64(1)
    return refined(world, tails, outcome, word)


@inline
def draw_evenly(count: int, word: np.uint64) -> np.uint64:
    """One of `count` numbers, by all 64 bits of the word."""
    lower, upper, shift = word & np.uint64(0xFFFFFFFF), word >> np.uint64(32), np.uint64(32)
    return (lower * np.uint64(count) + (upper * np.uint64(count) >> shift)) >> shift


@inline
def turn(cursor: Any, lane: int) -> np.int64:
    """A lane's bit in an order: first those whose episode goes on, and then the others by its length, up to 3.

    Lanes that take the same branches then follow each other, so the processor seldom guesses wrong.
    """
    group = np.int64(cursor.outcome & 1) * min(1 + cursor.step - cursor.began, 3)
    return 1 << (SORTED_LANES * group + lane)


@inline
def next_lane(order: int) -> tuple[np.int64, int]:
    """The first lane of an order, and the rest of it."""
    return lowest_bit(order) & (SORTED_LANES - 1), order & (order - 1)


@inline
def is_within(value: float, size: int) -> bool:
    """Whether a number is a whole one from 0, below the size."""
    return 0 <= value < size and value == math.floor(value)


@inline
def report_move(cursor: Any, r: float, s_next: int, terminated: bool, truncated: bool) -> None:
    """What an environment outside the loop has answered."""
    cursor.r, cursor.outcome = r, 2 * s_next + terminated
    if truncated:
        cursor.deadline = cursor.alarm = cursor.step + 1


@inline
def begin_run(cursor: Any, budget: Any) -> None:
    run = budget.first_run + cursor.run
    cursor.rng[0] = split(budget.agent_key, run)
    cursor.world_rng[0] = split(budget.world_key, run)
    cursor.world_rng[1] = next_word(cursor.world_rng)
    cursor.step = cursor.episodes = cursor.point = cursor.point_began = 0
    cursor.bin_end, cursor.bin_last = budget.bin_width, budget.bin_episodes
    cursor.total = 0.0
    cursor.status = BETWEEN_EPISODES


@inline
def begin_episode(cursor: Any, budget: Any, s: int) -> None:
    cursor.s = s
    cursor.began = cursor.step
    cursor.deadline = cursor.step + budget.time_limit
    cursor.status = RUNNING


@inline
def has_only_terminated(cursor: Any) -> bool:
    """Whether an episode has terminated, and nothing is to be recorded."""
    is_over = (cursor.alarm == 0) & (cursor.status == RUNNING)
    return is_over & (cursor.step < cursor.bin_end) & (cursor.episodes + 1 < cursor.bin_last)


@inline
def note_fault(fault: np.ndarray, number: int) -> None:
    """Keep the run's first fault, counted from 1. It goes on, harmlessly, until its next alarm."""
    if fault[0] == 0:
        fault[0] = 1 + number


@inline
def set_alarm(cursor: Any, budget: Any, change: int) -> bool:
    """Whether the lane may step. It may not while its episode has filled the room that holds it.

    `change` is the next step at which the problem becomes another, a record is due, or the run may be stable.
    """
    due = min(min(cursor.deadline, cursor.bin_end), cursor.began + min(budget.cap, budget.room))
    cursor.alarm = due if change == NEVER else min(due, change)
    return cursor.step < cursor.alarm
