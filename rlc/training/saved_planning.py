"""The saved form of a planner's model, queue and replay buffer."""

import numpy as np

from rlc.backends.cache import runtime_module
from rlc.support.diagnostics import InputError
from rlc.training.learner import Learner

Arrays = dict[str, np.ndarray]
_MAX_COUNT = 2**53


def require(sound: object, name: str) -> None:
    if not sound:
        raise InputError(f"its array '{name}' does not fit its spec and sizes")


def in_range(learner: Learner, s: np.ndarray, a: np.ndarray) -> bool:
    """A pair need not be legal now, since a state's mask may have changed."""
    return bool(np.all((s >= 0) & (s < learner.state_bound) & (a >= 0) & (a < learner.n_actions)))


def _keeps_last(learner: Learner) -> bool:
    return bool(learner.algorithm.planning and learner.algorithm.planning.last_outcome)


def take_model(learner: Learner) -> Arrays:
    """Rows of (s, a, s', terminated, count) in the order that planning numbers them, and their mean rewards."""
    models = runtime_module("models")
    visited, outcomes, means = (learner.arrays[f"model.{name}"] for name in ("visited", "outcomes", "rewards"))
    rows, width = visited[1 : 1 + visited[0, models.STATE]].astype(np.int64), means.shape[1]
    s = rows[:, models.STATE].repeat(rows[:, models.TRIED])
    a = rows[:, models.ACTIONS :][np.arange(learner.n_actions) < rows[:, [models.TRIED]]]

    levels = [(np.arange(len(s)), s * learner.n_actions + a)]  # each pair's blocks, along its chain
    while (links := outcomes[levels[-1][1], models.LINK]).any():
        levels.append((levels[-1][0][links != 0], links[links != 0]))
    owners, blocks = map(np.concatenate, zip(*levels, strict=True))
    blocks, owners = blocks[np.argsort(owners, kind="stable")], np.sort(owners).repeat(width)

    running = outcomes[blocks, models.TOTAL if _keeps_last(learner) else slice(models.SLOTS, models.SLOTS + width)]
    counts = np.where(np.diff(owners, prepend=-1), running.ravel(), np.diff(running.ravel(), prepend=0))
    codes = outcomes[blocks, models.SLOTS + width :].ravel()
    listed = np.column_stack([s[owners], a[owners], codes >> 1, codes & 1, counts])
    return {"model/outcomes": listed[counts > 0], "model/rewards": means[blocks].ravel()[counts > 0]}


def _groups(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For runs of equal keys: where each starts, and each item's run and place within it."""
    opens = np.diff(keys, prepend=-1) != 0
    starts, group = np.flatnonzero(opens), opens.cumsum() - 1
    require(len(np.unique(keys[starts])) == len(starts), "model/outcomes")
    return starts, group, np.arange(len(keys)) - starts[group]


def restore_model(learner: Learner, state: Arrays) -> None:
    models, arrays, n_pairs = runtime_module("models"), learner.arrays, learner.n_states * learner.n_actions
    s, a, s_next, terminated, counts = state["model/outcomes"].T
    sound = np.isin(terminated, (0, 1)) & (counts > 0) & (counts < _MAX_COUNT)
    require(in_range(learner, s, a) and in_range(learner, s_next, a) and sound.all(), "model/outcomes")
    pairs = s * learner.n_actions + a
    starts, owner, rank = _groups(pairs)
    require(not (_keeps_last(learner) and rank.any()), "model/outcomes")

    visited = arrays["model.visited"]
    firsts, row, column = _groups(s[starts])
    states = s[starts][firsts]
    visited[0, models.STATE], visited[states, models.ROW] = len(states), np.arange(len(states)) + 1
    visited[1 : len(states) + 1, models.STATE], visited[1 : len(states) + 1, models.TRIED] = states, np.bincount(row)
    visited[row + 1, models.ACTIONS + column] = a[starts]

    width = arrays["model.rewards"].shape[1]
    slot, opens_extra = rank % width, (rank % width == 0) & (rank > 0)
    block = np.where(rank < width, pairs, n_pairs + opens_extra.cumsum() - 1)
    visited[0, models.TRIED] = opens_extra.sum()
    while len(arrays["model.outcomes"]) < n_pairs + opens_extra.sum():
        learner.grow()
    outcomes, running = arrays["model.outcomes"], counts.cumsum()
    running -= (running - counts)[starts][owner]
    totals = np.add.reduceat(counts, starts)
    outcomes[pairs[starts], models.TOTAL] = totals
    outcomes[block[np.flatnonzero(opens_extra) - 1], models.LINK] = block[opens_extra]
    if not _keeps_last(learner):
        outcomes[block, models.SLOTS : models.SLOTS + width] = totals[owner, None]  # stays in the slots left empty
        outcomes[block, models.SLOTS + slot] = running
    outcomes[block, models.SLOTS + width + slot] = 2 * s_next + terminated
    arrays["model.rewards"][block, slot] = state["model/rewards"]


def take_queue(learner: Learner) -> Arrays:
    queued = np.flatnonzero(learner.arrays["queue.heap"][1:, runtime_module("priorities").PLACE])
    pairs = np.column_stack(np.divmod(queued, learner.n_actions))
    return {"queue/pairs": pairs, "queue/priorities": learner.arrays["queue.priorities"][queued + 1]}


def restore_queue(learner: Learner, state: Arrays) -> None:
    queued, priorities = state["queue/pairs"], state["queue/priorities"]
    layout, queue = runtime_module("priorities"), learner.arrays["queue.heap"]
    for s, a, s_next, terminated, _ in state["model/outcomes"].tolist():
        layout.relink.py_func(learner.arrays["queue.links"], s * learner.n_actions + a, s_next, terminated)
    rows = queued[:, 0] * learner.n_actions + queued[:, 1] + 1
    require(in_range(learner, *queued.T) and len(np.unique(rows)) == len(rows), "queue/pairs")
    learner.arrays["queue.priorities"][rows] = priorities
    heap = rows[np.lexsort((rows, -priorities))]  # a sorted list is a heap
    queue[0, layout.HEAP], queue[1 : len(heap) + 1, layout.HEAP] = len(heap), heap
    queue[heap, layout.PLACE] = np.arange(len(heap)) + 1


def take_replay(learner: Learner) -> Arrays:
    """Rows of (s, a, s', terminated) in their places in the ring, their rewards, and how many were ever stored."""
    steps, rewards, count = (learner.arrays[f"replay.{name}"] for name in ("steps", "rewards", "count"))
    return {"replay/steps": steps[: count[0]].astype(np.int64), "replay/rewards": rewards[: count[0]], "stored": count}


def restore_replay(learner: Learner, state: Arrays) -> None:
    steps, rewards, count = (learner.arrays[f"replay.{name}"] for name in ("steps", "rewards", "count"))
    s, a, s_next, terminated = (saved := state["replay/steps"]).T
    is_sound = in_range(learner, s, a) and in_range(learner, s_next, a) and np.isin(terminated, (0, 1)).all()
    require(
        is_sound and state["stored"][0] < _MAX_COUNT and len(saved) == min(state["stored"][0], len(steps)),
        "replay/steps",
    )
    steps[: len(saved)], rewards[: len(saved)], count[:] = saved, state["replay/rewards"], state["stored"]
