"""Columns of a log that tell learners or episodes apart under a title of their own, such as subjects or games."""

import re

import numpy as np

from rlc.support.diagnostics import InputError
from rlc.support.tables.headers import ID_WORD, bare
from rlc.support.tables.labels import MISSING, filled_down, share_labels
from rlc.support.tables.near_misses import corrected, doubt
from rlc.support.tables.table import Table

WHO = (
    *("subject", "subj", "sub", "sbj", "participant", "ppt", "pid", "sid", "person", "individual", "patient", "user"),
    *("respondent", "worker", "player", "agent", "learner", "animal", "mouse", "rat", "monkey"),
    *("student", "pupil", "child", "volunteer", "vp", "vpn", "proband", "indexkey"),
)
WHEN = ("block", "blk", "session", "sess", "ses", "run", "seed", "replicate", "replication", "experiment", "rep")
_QUALIFIER = f"({ID_WORD}|n|uid|uuid|code|name|label|count|counter|thisn|thisrepn|private|public)"
_TITLE = f"({ID_WORD}|n|current|prolific|mturk|random|task|exp)?(%s)s?{_QUALIFIER}*"
# Only their content tells what these are.
MAYBE_LEARNER = re.compile(_TITLE % "day|condition|cond|group")
MAYBE_EPISODE = re.compile(_TITLE % "eps|game|match|trial|epoch|round")


def find_learners(table: Table, s: np.ndarray, a: np.ndarray, pool: bool) -> list[np.ndarray]:
    """Each further column that tells learners apart, as a number for each row. Only `pool` allows any."""
    found = learner_columns(table, s, a, WHO + WHEN)
    if found and not pool:
        raise _several(table, found)
    return list(found.values())


def learner_columns(table: Table, s: np.ndarray, a: np.ndarray, words: tuple[str, ...]) -> dict[str, np.ndarray]:
    """The further columns that have several ids and one of `words` as a title, with a number from 1 for each id."""
    found, learner_title = {}, re.compile(_TITLE % "|".join(words))
    for place, title in list(table.unread.items()):
        meant = corrected(title, words)
        if learner_title.fullmatch(meant) or meant in ("id", "name"):
            ids = _filled_down(share_labels([table.take(place)]).arrays[0])
            of_a_step = meant in ("id", "name") and (ids.max() == len(table) or _tells(s, ids) or _tells(a, ids))
            if ids.max() > 1 and not of_a_step:
                found[title] = ids
    return found


def refuse_hidden_groups(table: Table, s: np.ndarray, last: np.ndarray, pool: bool) -> None:
    """Refuse a column of ids in blocks that split episodes, or that each hold several. `last` marks their ends."""
    for place, title in table.unread.items():
        if not (MAYBE_EPISODE.fullmatch(bare(title)) or MAYBE_LEARNER.fullmatch(bare(title))):
            continue
        column = share_labels([table.cells.coded(place)])
        ids = _filled_down(column.arrays[0])
        changes = np.flatnonzero(np.diff(ids))
        if not 1 < len(changes) + 1 == len(column.labels) < len(table) or (column.numbers % 1 > 0).any():
            continue
        if MAYBE_EPISODE.fullmatch(bare(title)):
            if not (last[changes].all() or "episode" in table or "episode" in table.schema.given):
                raise doubt(table, "episode", title)
        elif last[changes].all() and last.sum() > len(column.labels) and not (pool or _tells(s, ids)):
            raise _several(table, {title: ids})


def _tells(known: np.ndarray, ids: np.ndarray) -> bool:
    """Whether rows that agree in `known` have one id."""
    return len(np.unique(ids * (np.int64(known.max()) + 1) + known)) == len(np.unique(known))


def _several(table: Table, found: dict[str, np.ndarray]) -> InputError:
    described = " and ".join(f"{title!r} ({ids.max():,} values)" for title, ids in found.items())
    return InputError(
        f"{table.name} seems to hold several learners or sessions, told apart by {described}. "
        "Take the rows of each on their own, or give pool=True (--pool) to treat them all as one learner's"
    )


def _filled_down(values: np.ndarray) -> np.ndarray:
    """A spreadsheet may name each subject only in their first row."""
    return filled_down(values) - MISSING  # from 1, and 0 above the first name
