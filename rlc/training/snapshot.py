"""A learner's state as arrays that say what it knows, and not how one build of the kernels lays that out.

The kernels check no index that they read from their own arrays, so `restore` checks every one that it is given.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlc import ir
from rlc.codegen.learner_parts import STREAM
from rlc.codegen.variables import table_key
from rlc.passes.steps import STEPS
from rlc.passes.traces import TRACE
from rlc.runtime.records import ARRIVED, CHOSEN, NEVER, NOWHERE, UNDER_WAY
from rlc.support.diagnostics import InputError
from rlc.training import saved_planning
from rlc.training.learner import Learner, saved_name
from rlc.training.saved_planning import Arrays, in_range, require

_IDLE = "idle/"
_LISTS = ("episode/", "model/", "queue/", "steps/", "replay/")  # the arrays of these have a row for each item


def take(learner: Learner) -> Arrays:
    return {name: array for part in learner.parts for name, array in _SAVED[part].take(learner).items()}


def restore(learner: Learner, state: Arrays) -> None:
    """Bring a new learner to the state that `take` gave."""
    learner.idle_tables = {name.removeprefix(_IDLE): state[name] for name in state if name.startswith(_IDLE)}
    _check_shapes(state, take(learner) | ({"under_way": np.zeros(1, np.int64)} if "under_way" in state else {}))
    for part in learner.parts:
        _SAVED[part].restore(learner, state)


def adopt(learner: Learner, arrays: Arrays) -> None:
    """Give a new learner some arrays of a training loop, which may lay a model out in another way."""
    own = learner.arrays
    learner.arrays = own | arrays  # just long enough to take their saved form, which has no layout
    state = take(learner)
    learner.arrays = own
    restore(learner, state)


def _check_shapes(state: Arrays, blank: Arrays) -> None:
    if unmatched := state.keys() ^ blank.keys():
        name = min(unmatched)
        raise InputError(f"its array '{name}' is {'missing' if name in blank else 'unknown'}")
    lengths: dict[str, tuple[int, ...]] = {}
    for name, example in blank.items():
        array, shape = state[name], example.shape
        if name.startswith(_LISTS):
            shape = lengths.setdefault(name.partition("/")[0], array.shape[:1] or (0,)) + shape[1:]
        require(array.shape == shape and np.can_cast(array.dtype, example.dtype, "equiv"), name)


def _take_tables(learner: Learner) -> Arrays:
    tables = {saved_name(table): learner.arrays[table_key(table.name)] for table in learner.algorithm.tables}
    return tables | {f"{_IDLE}{name}": table for name, table in learner.idle_tables.items()}


def _restore_tables(learner: Learner, state: Arrays) -> None:
    for table in learner.algorithm.tables:
        learner.arrays[table_key(table.name)][...] = state[saved_name(table)]


def _take_place(learner: Learner) -> Arrays:
    place = learner.arrays["place"]
    under_way = {} if place[UNDER_WAY] == NOWHERE else {"under_way": place[[UNDER_WAY]]}
    return {"position": place[[ARRIVED, CHOSEN]], **under_way}


def _restore_place(learner: Learner, state: Arrays) -> None:
    s, a = state["position"]
    require((NOWHERE <= s < learner.state_bound and a == NOWHERE) or in_range(learner, s, a), "position")
    learner.arrays["place"][[ARRIVED, CHOSEN]] = s, a
    learner.arrays["place"][[UNDER_WAY]] = state.get("under_way", NOWHERE)


def _restore_stream(learner: Learner, state: Arrays) -> None:
    learner.arrays[STREAM.key][:] = state["stream"]


def _restore_trace(learner: Learner, state: Arrays) -> None:
    trace, active = learner.arrays[table_key(TRACE)], learner.arrays["trace.active"]
    trace[...] = np.where(state["trace"] == 0, 0.0, state["trace"])
    entries = np.argwhere(trace.reshape(len(trace), -1))
    active[0, 0], active[1 : len(entries) + 1] = len(entries), entries


def _take_history(learner: Learner) -> Arrays:
    held = slice(learner.arrays["history.held"][0])
    pairs, rewards = learner.arrays["history.pairs"][held], learner.arrays["history.rewards"][held]
    return {"episode/pairs": pairs.astype(np.int64), "episode/rewards": rewards}


def _restore_history(learner: Learner, state: Arrays) -> None:
    pairs, arrays = state["episode/pairs"], learner.arrays
    require(in_range(learner, *pairs.T), "episode/pairs")
    while len(arrays["history.pairs"]) < len(pairs):
        learner.grow()
    arrays["history.pairs"][: len(pairs)], arrays["history.rewards"][: len(pairs)] = pairs, state["episode/rewards"]
    arrays["history.held"][0] = len(pairs)


def _take_steps(learner: Learner) -> Arrays:
    taken = int(learner.arrays[table_key(ir.TIME)][0])
    return {"steps/rows": learner.arrays[table_key(STEPS)][:taken]}


def _restore_steps(learner: Learner, state: Arrays) -> None:
    assert learner.algorithm.steps is not None
    rows, key, taken = state["steps/rows"], table_key(STEPS), learner.arrays[table_key(ir.TIME)][0]
    while not learner.algorithm.steps.window and len(learner.arrays[key]) < len(rows):
        learner.grow()
    require(0 <= taken < NEVER and taken % 1 == 0 and len(rows) == min(taken, len(learner.arrays[key])), "steps/rows")
    sizes = {ir.Kind.STATE: learner.state_bound, ir.Kind.ACTION: learner.n_actions}
    for (_, value), column in zip(learner.algorithm.steps.columns, rows.T, strict=True):
        require(value.kind not in sizes or bool(((column >= 0) & (column < sizes[value.kind])).all()), "steps/rows")
    learner.arrays[key][: len(rows)] = rows


class _Saved(NamedTuple):
    take: Callable[[Learner], Arrays]
    restore: Callable[[Learner, Arrays], None]


_SAVED = {
    "tables": _Saved(_take_tables, _restore_tables),
    "trace": _Saved(lambda learner: {"trace": learner.arrays[table_key(TRACE)]}, _restore_trace),
    "model": _Saved(saved_planning.take_model, saved_planning.restore_model),
    "queue": _Saved(saved_planning.take_queue, saved_planning.restore_queue),
    "history": _Saved(_take_history, _restore_history),
    "replay": _Saved(saved_planning.take_replay, saved_planning.restore_replay),
    "steps": _Saved(_take_steps, _restore_steps),
    "scratch": _Saved(lambda _: {}, lambda *_: None),
    "chance": _Saved(lambda learner: {"stream": learner.arrays[STREAM.key]}, _restore_stream),
    "place": _Saved(_take_place, _restore_place),
}
