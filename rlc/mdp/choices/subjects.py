"""Whose trial each row is, and where a learner starts afresh."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rlc.mdp.choices.wording import keyword
from rlc.mdp.logs.learners import WHO, learner_columns
from rlc.support.diagnostics import InputError
from rlc.support.tables.labels import MISSING, filled_down
from rlc.support.tables.table import Table

# Where a subject should be: the caption of a summary, a unit in brackets, or a mere mark.
NOT_AN_ID = re.compile(r"(?i)(grand |sub)?total:?|(sum|mean|average):?|\(.*\)|\[.*\]|\W+")


@dataclass(frozen=True, eq=False)
class Sequences:
    """The kept trials, subject by subject."""

    rows: np.ndarray
    bounds: np.ndarray  # subject i has rows[bounds[i] : bounds[i + 1]]
    subjects: dict[str, np.ndarray]
    afresh: np.ndarray
    after_a_miss: np.ndarray


def in_sequence(table: Table, by: Sequence[str], reset: Sequence[str], kept: np.ndarray) -> Sequences:
    order, bounds = _by_subject([_subject_ids(table, name, kept) for name in by], len(table))
    starts = np.zeros(len(order), bool)
    starts[bounds[:-1]] = True
    for name in reset:
        values = table.ids(name, kept).arrays[0][order]
        starts |= _changes(filled_down(values) if values.min() == MISSING else values)
    subjects = {table.schema.called(name): table.id_values(name, order[bounds[:-1]]) for name in by}
    if kept.all():
        return Sequences(order, bounds, subjects, starts, np.zeros(len(order), bool))
    places = np.flatnonzero(kept[order])
    afresh = _changes(np.cumsum(starts)[places])
    return Sequences(order[places], places.searchsorted(bounds), subjects, afresh, np.diff(places, prepend=-1) > 1)


def refuse_unnamed_subjects(table: Table, s: np.ndarray, a: np.ndarray) -> None:
    """`s` and `a` are each row's first state and choice, or MISSING."""
    if found := learner_columns(table, s - MISSING, a - MISSING, WHO):
        title, ids = next(iter(found.items()))
        raise InputError(
            f"{table.name} seems to hold several subjects, told apart by {title!r} ({ids.max():,} values). "
            f"Give {keyword('by', title)} to fit each, or {keyword('by', [])} to treat all rows as one learner's"
        )


def _subject_ids(table: Table, column: str, kept: np.ndarray) -> np.ndarray:
    found = table.ids(column, kept)
    if found.counts.max() > 1:
        lone = np.flatnonzero(found.counts == 1)
        strays = [place for place in lone if NOT_AN_ID.fullmatch(found.labels[place])]
        rule = "a subject: take out this row, which seems to be no trial"
        table.require(column, ~np.isin(found.arrays[0], strays), rule)
    return found.arrays[0]


def _by_subject(keys: Sequence[np.ndarray], length: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows with each subject's together, and their bounds. A row that lacks a key is nobody's."""
    rows = np.arange(length)
    if not keys:
        return rows, np.array([0, length])
    if min(key.min() for key in keys) == MISSING:
        rows = np.flatnonzero(np.min(keys, 0) != MISSING)
        keys = [key[rows] for key in keys]
    # The rest is done for each run of one subject's rows.
    runs = np.flatnonzero(np.any([_changes(key) for key in keys], 0))
    ids = keys[0][runs]
    for key in keys[1:]:
        ids = np.unique(ids * (np.int64(key.max()) + 1) + key[runs], return_inverse=True)[1]
    first_runs = np.full(ids.max() + 1, len(runs))
    np.minimum.at(first_runs, ids, np.arange(len(runs)))
    is_first = first_runs[ids] == np.arange(len(runs))
    if is_first.all():
        return rows, np.append(runs, len(rows))
    ranks = (np.cumsum(is_first) - 1)[first_runs[ids]]
    # NumPy sorts small integers in linear time.
    subjects = ranks.astype(np.min_scalar_type(ranks.max())).repeat(np.diff(runs, append=len(rows)))
    return rows[np.argsort(subjects, kind="stable")], np.append(0, np.cumsum(np.bincount(subjects)))


def _changes(values: np.ndarray) -> np.ndarray:
    """Which entries differ from the one before. The first does."""
    return np.append(True, values[1:] != values[:-1])
