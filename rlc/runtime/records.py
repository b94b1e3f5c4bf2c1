"""The layouts that compiled code shares with its callers. They need no Numba."""

import threading
from typing import Any

import numpy as np

Tiles = tuple[int, int] | None  # how many a table has, and in how many tilings

UNCHOSEN = -(2**31)  # in place of a next action that the learner is to choose
NOWHERE = -1
STOP_EVENT = "rlc_stop"  # an attribute of a worker thread
# The entries of an Agent's `place`: the state whose arrival was last counted; the action chosen there; the rows of a
# log that are done; and the state from which an unfinished episode must go on.
ARRIVED, CHOSEN, ROWS_DONE, UNDER_WAY = range(4)

# A lane of the training loop works through one run after another. Its cursor holds an alarm: the step at which
# something other than learning is next due. A terminating step sets the alarm to 0.
FRESH, RUNNING, BETWEEN_EPISODES, IDLE = range(4)
NEVER = 2**62
SORTED_LANES = 16  # the most that a loop for short episodes can take
CURSOR = np.dtype(
    [
        *[(name, np.uint32) for name in ("run", "s", "a", "outcome", "a_next", "status")],
        *[(name, np.int64) for name in ("step", "alarm", "deadline", "began", "episodes")],
        *[(name, np.int64) for name in ("point", "point_began", "bin_end", "bin_last")],  # a step; an episode
        *[(name, np.float64) for name in ("r", "total")],
        ("rng", np.uint64, (1,)),
        ("world_rng", np.uint64, (2,)),  # its position, and the word that it gives next
    ],
    align=True,
)
WIDE_CURSOR = np.dtype(  # over tiles, a state may need more than 32 bits
    [(name, np.int64 if name in ("s", "outcome") else CURSOR[name]) for name in CURSOR.names or ()], align=True
)
BUDGET = np.dtype(
    [
        *[(name, np.int64) for name in ("episodes", "steps", "bin_width", "bin_episodes", "time_limit", "cap", "room")],
        *[(name, np.int64) for name in ("first_run", "runs")],
        *[(name, np.uint64) for name in ("agent_key", "world_key")],
    ],
    align=True,
)
# A word draws the first outcome whose last word it does not exceed. The upper half of that is `last_ticket`, and the
# lower half, which is seldom needed, lies apart in `tails`. An outcome's code is 2 * s' + terminated.
OUTCOME = np.dtype([("last_ticket", np.uint32), ("code", np.uint32), ("reward", np.float64)], align=True)
# One of the problems whose tables lie end to end. Only one that `is_random` has a pair with several outcomes.
MEMBER = np.dtype([(name, np.int64) for name in ("first_pair", "first_start", "starts", "even_starts", "is_random")])
# One step of a subject. At one that is `afresh`, the learner starts anew. s_next is s where the step terminates.
CHOICE = np.dtype(
    [
        *[(name, np.uint32) for name in ("s", "a", "s_next")],
        *[(name, np.bool_) for name in ("terminated", "truncated", "afresh")],
        ("r", np.float64),
    ],
    align=True,
)
# The greedy play after a game's run. `place` and `draws` are those at the start of a window of steps.
PLAY = np.dtype(
    [*[(name, np.int64) for name in ("window", "steps", "has_mean")], ("place", np.uint64), ("draws", np.uint64)]
)
PACK = 8  # the points at which a likelihood is evaluated at once
MEMO_PLACES = 2**14  # for the values of one slow function of a clock
MEMO_AHEAD = 128  # the steps whose values SIMD works out at one time
NORMALS = 32  # likewise, the words whose normal draws it does
MEMO = 2**15  # words in which a simulator's distributions are kept


def stream(seed: int) -> np.ndarray:
    """A random stream is an array that holds its position."""
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


def raise_if_interrupted() -> None:
    """Merely calling this lets Ctrl-C reach the main thread. Any other may have an event that tells it to stop."""
    if (stop := getattr(threading.current_thread(), STOP_EVENT, None)) and stop.is_set():
        raise KeyboardInterrupt


def size(value: Any, name: str) -> int:
    if not (value >= 1 and value % 1 == 0):
        raise ValueError(f"{name} is a size, so it must be a whole number from 1")
    return int(value)


def given(shape: tuple[int, ...], values: Any, name: str, tiles: Tiles = None) -> np.ndarray:
    """A spec's input, from a number or from an array of just this shape."""
    if values is None:
        raise ValueError(f"the input {name} is missing: give a number, or an array of the shape {shape}")
    if (found := np.asarray(values, object if isinstance(values, list) else None).shape) not in ((), shape):
        raise ValueError(f"the input {name} must be a number or an array of the shape {shape}, not {found}")
    return table(shape, values, f"the input {name}", tiles)


def table(shape: tuple[int, ...], initial: Any, name: str = "q0", tiles: Tiles = None) -> np.ndarray:
    """A new table, from a number or from an array whose last axes fit.

    Over tiles, an array with an axis for them holds weights. Anything less is a value, which the tilings share.
    """
    try:
        values = np.asarray(initial, np.float64)
        spread = np.broadcast_to(values, shape)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number, or an array that fits the shape {shape}") from None
    if not np.isfinite(values).all():
        raise ValueError(f"{name} must be finite")
    if tiles and tiles[0] not in values.shape:
        return np.divide(spread, tiles[1], order="C")
    return spread.copy()
