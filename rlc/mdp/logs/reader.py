"""A table of logged transitions, put in the order and form in which an agent replays it."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlc.mdp.logs.endings import END_COLUMNS, Done, Endings
from rlc.mdp.logs.learners import find_learners, refuse_hidden_groups
from rlc.mdp.transitions import TRANSITION_COLUMNS, complete_next_states, refuse_mistyped_ends
from rlc.runtime.records import UNCHOSEN
from rlc.support.diagnostics import InputError
from rlc.support.tables.headers import ID_WORD, Column, Schema, Titles
from rlc.support.tables.labels import MISSING, PLACEHOLDER
from rlc.support.tables.near_misses import refuse_near_miss
from rlc.support.tables.table import AS_LABELS, Table
from rlc.support.validators import check_size, first, whole

OPTIONAL = {
    **END_COLUMNS,
    "episode": Column(
        "index",
        ("episode_id", "episode_index", "episode_number", "ep", "trajectory", "trajectory_id"),
        ("ep_id", "ep_idx", "ep_index", "ep_no", "ep_nr", "ep_num", "eps_id", "traj"),
        near=f"({ID_WORD}|i|n|current|env)?(episode?|epis?|trajectory|trajectories|traj|rollout)s?"
        f"({ID_WORD}|i|n|uid|uuid|key|name|label|count|counter)*",
    ),
    "next_action": Column(
        "index",
        ("a'", "a_next", "next_a", "a_prime"),
        ("action'", "action_next", "action_prime", "next_act"),
        near=f"((next|nxt|new)(a|act|acti\\w{{1,3}})|(act|action)s?(next|nxt|new|prime|tp1|t1|2)|ap|a2|atp1){ID_WORD}?",
    ),
}
# Whole numbers are rows and columns of the table until they would leave most of a large table unused.
DENSE_STATES, DENSE_ACTIONS = 100_000, 100
STATE, ACTION, NEXT_STATE, TERMINATED, TRUNCATED, NEXT_ACTION = range(6)


@dataclass(frozen=True, eq=False)
class Log:
    table: Table
    steps: np.ndarray  # the rows that `Agent.replay` takes; every episode in them ends with a flag
    rewards: np.ndarray
    order: np.ndarray | None  # the data row of each step, if episodes were interleaved
    n_states: int
    n_actions: int
    state_labels: tuple[str, ...] | None
    action_labels: tuple[str, ...] | None
    episodes: int
    cut_rows: np.ndarray  # the data rows at which an episode stops without a flag
    ids: np.ndarray | None  # of each data row's episode, if a column gives them

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """One value for each step, back in the order of the data."""
        return _by_row(values, self.order)

    def first_steps(self) -> np.ndarray:
        """The steps with which episodes start. One that goes on under its id, after a gap in its rows, does not."""
        after_a_stop = np.flatnonzero(self.steps[:-1, TRUNCATED]) + 1
        if self.ids is not None:
            rows = np.array([after_a_stop - 1, after_a_stop])
            before, after = rows if self.order is None else self.order[rows]
            after_a_stop = after_a_stop[(self.ids[before] != self.ids[after]) | ~np.isin(before, self.cut_rows)]
        return np.append(0, after_a_stop)

    def error(self, step: int, message: str) -> InputError:
        return self.table.error(step if self.order is None else int(self.order[step]), message)


def read_log(
    data: Any,
    columns: Titles | None,
    sheet: str | None,
    labels: bool,
    pool: bool,
    done: Done | None,
    max_episode_steps: int | None,
    n_states: int | None,
    n_actions: int | None,
    limit_has_other_use: bool = False,
) -> Log:
    """With `limit_has_other_use`, it is no mistake to give a `max_episode_steps` that explains nothing in the log."""
    labelled = ("state", "next_state", "action", "next_action") if labels else ()
    table = Table(data, Schema(TRANSITION_COLUMNS, OPTIONAL, columns), sheet, labelled)
    for name in ("episode", "next_action"):
        refuse_near_miss(table, name)
    (s, s_next), state_labels, n_states = _numbered(
        table, ["state", "next_state"], labels, n_states, max(DENSE_STATES, 2 * len(table))
    )
    action_columns = [name for name in ("action", "next_action") if name in table]
    (a, *given), action_labels, n_actions = _numbered(table, action_columns, labels, n_actions, DENSE_ACTIONS)
    check_size(n_states, n_actions)
    if action_labels and not labels:
        _refuse_placeholders(table, a, action_labels)
    ids = _episode_ids(table, find_learners(table, s, a, pool))
    a_next = np.where(given[0] == MISSING, UNCHOSEN, given[0]) if given else None

    if "terminated" not in table and "done" not in table:
        refuse_mistyped_ends(table, s, s_next, state_labels or ())
    endings = Endings(table, s, s_next, done)
    if limit_has_other_use and (done or not endings.need_explanation):
        max_episode_steps = None
    endings.check_explanation(has_limit=max_episode_steps is not None)
    order, last = _episodes(ids, s, a, s_next, a_next, endings.ended)
    last_by_row = _by_row(last, order)
    refuse_hidden_groups(table, s, last_by_row, pool)
    terminated = endings.terminated(last_by_row, _at_limit(order, last, max_episode_steps))
    cut_rows = np.flatnonzero(last_by_row & ~endings.ended & ~terminated)

    steps = np.empty((len(table), 6), np.int32)
    steps[:, STATE], steps[:, ACTION], steps[:, TERMINATED] = s, a, terminated
    steps[:, NEXT_STATE] = complete_next_states(table, s, s_next, terminated)
    steps[:, NEXT_ACTION] = UNCHOSEN if a_next is None else a_next
    rewards = table.numbers("reward")
    if order is not None:
        steps, rewards, a = steps[order], rewards[order], a[order]
    steps[:, TRUNCATED] = last  # where both are set, termination wins
    np.copyto(steps[:-1, NEXT_ACTION], a[1:], where=~last[:-1])
    episodes = int(np.count_nonzero(last))
    numbering = n_states, n_actions, state_labels, action_labels
    return Log(table, steps, rewards, order, *numbering, episodes, cut_rows, ids if "episode" in table else None)


def _numbered(
    table: Table, columns: list[str], labels: bool, size: int | None, dense: int
) -> tuple[list[np.ndarray], tuple[str, ...] | None, int]:
    """States or actions as indices, their labels, and how many there are."""
    kind = columns[0]
    arrays, names = table.indices(*columns, labels=labels, ids_from=np.inf if size else dense)
    if size is None:
        return arrays, names, 1 + max(int(array.max()) for array in arrays)
    size = whole(f"n_{kind}s", size, 1)
    if names:
        raise InputError(f"n_{kind}s is for {kind}s numbered from 0, but those of {table.name} are labels")
    for column, array in zip(columns, arrays, strict=True):
        if (row := first(array >= size)) is not None:
            raise table.error(row, f"{column} is {array[row]}, but must be below n_{kind}s, which is {size}")
    return arrays, None, size


def _refuse_placeholders(table: Table, a: np.ndarray, labels: tuple[str, ...]) -> None:
    """Among words, a mark stands for a missed choice. So may "none", if it is the rarest and has one reward."""
    marks = np.array([bool(PLACEHOLDER.fullmatch(label)) for label in labels])
    if "none" in labels and (rows := a == labels.index("none")).sum() == np.bincount(a)[a].min():
        marks[labels.index("none")] = np.ptp(table.numbers("reward")[rows]) == 0
    if all(re.search(r"\w", label) for label in np.array(labels)[~marks]) and not marks.all():
        table.require("action", ~marks[a], f"a choice, not a mark for a missed one (if it is a choice: {AS_LABELS})")


def _episode_ids(table: Table, keys: list[np.ndarray]) -> np.ndarray | None:
    """A number for each row, which two rows share only if they may be in one episode."""
    if "episode" in table:
        keys.append(table.groups("episode"))
    if not keys:
        return None
    ids = keys.pop()
    for key in keys:
        ids = np.unique(key * (np.int64(ids.max()) + 1) + ids, return_inverse=True)[1]
    return ids


def _episodes(
    ids: np.ndarray | None,
    s: np.ndarray,
    a: np.ndarray,
    s_next: np.ndarray,
    a_next: np.ndarray | None,
    ended: np.ndarray,
) -> tuple[np.ndarray | None, np.ndarray]:
    """The order that keeps each episode together (None if the rows have it), and which steps in it end an episode."""
    order = None
    if ids is not None and np.bincount(ids[np.append(True, ids[1:] != ids[:-1])]).max() > 1:  # an id comes back
        order = np.argsort(ids, kind="stable")
    row, following = (slice(-1), slice(1, None)) if order is None else (order[:-1], order[1:])
    stops = ended[row] | (s_next[row] != s[following])
    if ids is not None:
        stops |= ids[row] != ids[following]
    if a_next is not None:
        stops |= (a_next[row] != UNCHOSEN) & (a_next[row] != a[following])
    last = np.append(stops, True)
    if order is None:
        return None, last
    # An id may be used again, so episodes go in the order of their first rows.
    starts = np.flatnonzero(np.append(True, stops))
    by_start = np.argsort(order[starts].repeat(np.diff(starts, append=len(order))), kind="stable")
    return order[by_start], last[by_start]


def _by_row(values: np.ndarray, order: np.ndarray | None) -> np.ndarray:
    if order is None:
        return values
    restored = np.empty_like(values)
    restored[order] = values
    return restored


def _at_limit(order: np.ndarray | None, last: np.ndarray, max_episode_steps: int | None) -> np.ndarray | None:
    """The data rows that end an episode of the greatest length allowed."""
    if max_episode_steps is None:
        return None
    ends, limit = np.flatnonzero(last), whole("max_episode_steps", max_episode_steps, 1)
    lengths, at_limit = np.diff(ends, prepend=-1), np.zeros(len(last), bool)
    if lengths.max() > limit:
        raise InputError(f"max_episode_steps is {limit:,}, but the log has an episode of {lengths.max():,} steps")
    at_limit[ends] = lengths == limit
    return _by_row(at_limit, order)
