"""Compiled helpers for the generated kernels. They need only NumPy and Numba."""

from .chance import (
    any_action,
    below,
    beta,
    chance,
    fraction,
    gamma,
    next_word,
    normal,
    pick,
    pick_as_before,
    split,
    uniform,
)
from .checks import (
    check_action,
    check_reward,
    check_state,
    check_step,
    follow_episode,
    index,
    require_array,
    require_legal,
    require_runtime,
)
from .history import held_step, keep, let_go, work_back
from .jit import add, copy, count_bits, entry, inline, public, rarely
from .models import has_room, recall, recall_last, record, record_last, was_visited
from .numbers import count_legal, in_ring, is_outside, larger, member, position, remainder, smaller, weighed, whole
from .pacing import pace
from .priorities import first_predecessor, next_predecessor, pop, push, queue_length, relink
from .records import given, size, stream, table
from .replay import replay, store
from .tiles import cell_along, digit, tile_parts
from .traces import clear_others, flushed, fold, mark
