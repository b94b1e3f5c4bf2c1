"""Tables of outcomes as the training loop reads them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlc.codegen import Variant
from rlc.mdp import MDP, Problem
from rlc.runtime.records import MEMBER, OUTCOME
from rlc.training.divergence import largest
from rlc.training.worlds.world import MODEL_SLOTS, OFTEN, World, keyed, legality

MAX_PADDED_OUTCOMES = 8
_LAST_TICKET = 2**32 - 1


def table_world(problems: Sequence[Problem], n_states: int, phases: int) -> World:
    """Outcomes as records. Where every pair has few, each gets the same number, so that no offsets are needed."""
    tables = [table for table in problems if isinstance(table, MDP)]
    n_actions, is_noisy = tables[0].n_actions, any(table.reward_sd is not None for table in tables)
    counts = _joined([np.diff(table.offsets) for table in tables])
    offsets, by_member = np.append(0, counts.cumsum()), counts.reshape(-1, n_states * n_actions)
    most, total = int(counts.max()), int(offsets[-1])
    padded = most <= MAX_PADDED_OUTCOMES and most * len(counts) <= 4 * total
    size = most * len(counts) if padded else total
    places: Any = slice(None)
    if size > total:
        places = np.arange(total) + (np.arange(len(counts)) * most - offsets[:-1]).repeat(counts)

    world, tails = np.zeros(size, OUTCOME), np.full(size, _LAST_TICKET, np.uint32)
    world["last_ticket"] = _LAST_TICKET
    world["last_ticket"][places], tails[places] = _last_words(_joined([t.probability for t in tables]), offsets)
    world["code"][places] = _joined([_codes(table, n_states) for table in tables])
    world["reward"][places] = _joined([table.reward for table in tables])
    arrays = {"world": world, "tails": tails, **_starts(_joined([t.start for t in tables]).reshape(-1, n_states))}
    arrays["members"]["first_pair"] = np.arange(len(by_member)) * n_states * n_actions
    arrays["members"]["is_random"] = by_member.max(axis=1) > 1
    if not padded:
        arrays |= {"offsets": offsets, "guide": _guide(world["last_ticket"], offsets)}
    if is_noisy:
        arrays["noise"] = np.zeros(size)
        arrays["noise"][places] = _joined([0 * t.reward if t.reward_sd is None else t.reward_sd for t in tables])

    # The most outcomes that one run can meet for each pair.
    met = np.minimum(by_member.max(axis=0) * min(phases, len(by_member)), max(most, 2 * n_states))
    legal = (counts > 0).reshape(-1, n_states, n_actions)
    variant = Variant(
        "train",
        legal=legality(legal),
        n_actions=n_actions,
        short_episodes=_ends_often(tables[0]),
        defers_fold=True,
        model_slots=min(int(met.max()), MODEL_SLOTS),
        model_chained=bool(met.max() > MODEL_SLOTS),
        environment="table",
        outcomes=most if padded else None,
        noisy=is_noisy,
    )
    return World(
        variant,
        arrays=keyed(arrays) | {"legal": legal},
        model_capacity=int((np.maximum(0, met - 1) // MODEL_SLOTS).sum()) if variant.model_chained else 0,
        reward_scale=max(largest(world["reward"]), largest(arrays["noise"]) if is_noisy else 0.0),
        hot_bytes=world.nbytes // len(by_member),
    )


def _ends_often(table: MDP) -> bool:
    ends = table.probability * table.terminated
    if ends.sum() < OFTEN * table.legal.sum():  # most tables are spared the search for the states that count
        return False
    if table.terminated.all():
        return True
    acts = table.reachable.repeat(np.diff(table.offsets[:: table.n_actions]))
    return bool(ends[acts].sum() >= OFTEN * table.legal[table.reachable].sum())


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(arrays) if arrays[1:] else arrays[0]


def _codes(table: MDP, n_states: int) -> np.ndarray:
    next_state = table.next_state if table.n_states == n_states else table.next_state % n_states
    return 2 * next_state.astype(np.uint32) + table.terminated


def _starts(start: np.ndarray) -> dict[str, np.ndarray]:
    """From each member's row of probabilities."""
    rows, states = np.nonzero(start)
    weights, offsets = start[rows, states], np.searchsorted(rows, np.arange(len(start) + 1))
    starts, members = np.zeros(len(states), OUTCOME), np.zeros(len(start), MEMBER)
    starts["code"] = 2 * states
    starts["last_ticket"], tails = _last_words(weights, offsets)
    members["first_start"], members["starts"] = offsets[:-1], np.diff(offsets)
    members["even_starts"] = np.minimum.reduceat(weights, offsets[:-1]) == np.maximum.reduceat(weights, offsets[:-1])
    guide = _guide(starts["last_ticket"], offsets)
    return {"starts": starts, "start_tails": tails, "start_guide": guide, "members": members}


def _guide(last_tickets: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each cell, the number of all the outcomes that end in earlier cells."""
    counts = np.diff(offsets)
    cells = 2 * offsets[:-1].repeat(counts) + (last_tickets * (2 * counts).repeat(counts) >> 32)
    return np.arange(len(cells), dtype=np.uint32).repeat(np.diff(cells, prepend=-1))


def _last_words(probability: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two halves of each outcome's last word. Sums in fixed point are exact, and may wrap between groups."""
    firsts = offsets[:-1][offsets[1:] > offsets[:-1]]
    sizes = np.diff(firsts, append=offsets[-1])
    lasts = firsts + sizes - 1
    shares = (probability * (2.0**63 / np.add.reduceat(probability, firsts)).repeat(sizes)).astype(np.uint64)
    rounding = (np.uint64(2**63) - np.add.reduceat(shares, firsts)).view(np.int64)  # which all share, not just the last
    running = np.cumsum(shares + (rounding.repeat(sizes) * (shares * 2.0**-63)).astype(np.int64).view(np.uint64))
    running -= np.append(np.uint64(0), running[lasts[:-1]]).repeat(sizes)
    words = (running.clip(1, 2**63) << 1) - 1
    words[lasts] = 2**64 - 1
    return (words >> 32).astype(np.uint32), words.astype(np.uint32)
