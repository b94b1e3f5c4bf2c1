"""A table with one row for each trial, put in the order and form in which a likelihood goes through it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rlc.mdp.choices.coding import Listed, Numbered, are_given, fixed_set, number_actions, number_states
from rlc.mdp.choices.columns import LAST_STEP_ROLES, Inputs, TrialSchema
from rlc.mdp.choices.inputs import read_input, step_numbers
from rlc.mdp.choices.offers import named_offers, refuse_separate_groups, seen_pairs
from rlc.mdp.choices.subjects import Sequences, in_sequence, refuse_unnamed_subjects
from rlc.mdp.choices.trials import Trials
from rlc.mdp.choices.wording import column_option
from rlc.runtime.records import CHOICE
from rlc.support.diagnostics import InputError
from rlc.support.tables.labels import MISSING
from rlc.support.tables.near_misses import refuse_near_miss
from rlc.support.tables.table import Table
from rlc.support.validators import check_memory, check_size

_MARKS = (-9999, -999, -99, 99, 999, 9999)


def read_trials(
    data: Any,
    *,
    by: Any = None,
    reset: Any = None,
    columns: Mapping[str, Any] | None = None,
    actions: Any = None,
    states: Any = None,
    missed: Any = None,
    offered: Any = None,
    inputs: Inputs | None = None,
    sheet: str | None = None,
) -> Trials:
    """Read a file or DataFrame by the rules of docs/trial-files.md.

    `inputs` says of each input of a spec whether it has a value for each action, and whether it is required.
    """
    schema = TrialSchema(columns, by, reset, offered, inputs or {})
    listed_actions, listed_states, marks = fixed_set("actions", actions), fixed_set("states", states), Listed(missed)
    for label in marks.labels:
        if listed_actions and str(label) in listed_actions:
            raise InputError(f"{label!r} is both in actions (--actions) and in missed (--missed): take it out of one")
    table = Table(data, schema, sheet)
    _check_columns(table, schema)

    kept = np.all([are_given(table.coded(name), marks) for name in schema.actions], 0)
    if not kept.any():
        titles = " or ".join(repr(table.header.titles[table.header.places[name]]) for name in schema.actions)
        raise InputError(f"every trial of {table.name} is missed, as {titles} is empty or listed in missed (--missed)")
    choices = number_actions(table, schema.actions + schema.offered, kept, listed_actions, marks)
    visits = _read_states(table, schema, kept, listed_states)
    check_size(len(visits.labels), len(choices.labels))
    if by is None:
        refuse_unnamed_subjects(table, visits.arrays[0], choices.arrays[0])
    sequences = in_sequence(table, schema.by, schema.reset, kept)
    steps = _steps(sequences, visits.arrays, choices.arrays[: schema.steps])
    steps["r"] = step_numbers(table, schema.rewards, kept, sequences.rows)
    _refuse_marks_among_rewards(table, schema, kept, steps["r"])
    offers = _read_offers(table, schema, offered, steps, sequences.rows, choices, len(visits.labels))
    found = {name: each for name, each in schema.inputs.items() if each.is_in(table)}
    return Trials(
        name=table.name,
        steps=steps,
        bounds=sequences.bounds.astype(np.int64) * schema.steps,
        subjects=sequences.subjects,
        states=visits.labels,
        actions=choices.labels,
        rows=sequences.rows.repeat(schema.steps) if schema.steps > 1 else sequences.rows,
        steps_in_a_row=schema.steps,
        data=table.frame,
        offered=offers,
        inputs={name: read_input(table, name, found[name], choices.labels, sequences.rows, offers) for name in found},
        unordered=frozenset(name for name, each in (("states", visits), ("actions", choices)) if each.is_unordered),
        path=table.path,
        missed=len(table) - len(sequences.rows),
    )


def _check_columns(table: Table, schema: TrialSchema) -> None:
    """Refuse what was found under a usual title, or was not, if that leaves the task in doubt."""
    titles = {name: table.header.titles[place] for name, place in table.header.places.items()}
    if "state" in table and schema.steps > 1:
        raise schema.ambiguous("state", titles["state"])
    if any(name in table for name in schema.states if name):
        for role in LAST_STEP_ROLES if "next_state" in table else ["next_state"]:
            refuse_near_miss(table, role)
    elif "next_state" in table:
        raise InputError(
            f"{table.name} has next states in {titles['next_state']!r}, but no states. Give their title, as in "
            f"{column_option('state', 'TITLE')}, or for a bandit {column_option('next_state', None)}"
        )


def _refuse_marks_among_rewards(table: Table, schema: TrialSchema, kept: np.ndarray, rewards: np.ndarray) -> None:
    """A run of nines that dwarfs all other rewards stands for none."""
    if max(rewards.max(), -rewards.min()) < min(map(abs, _MARKS)):
        return
    usual = np.abs(rewards[~np.isin(rewards, _MARKS)]).max(initial=0)
    marks = [mark for mark in _MARKS if 0 < usual < abs(mark) / 5]
    rule = "a reward like the others. If it marks a lost one, empty that trial's choice; if it is real, scale them all"
    for name in filter(None, schema.rewards):
        table.require(name, ~(kept & np.isin(table.numbers(name, kept), marks)), rule)


def _read_states(table: Table, schema: TrialSchema, kept: np.ndarray, listed: Listed | None) -> Numbered:
    """Each step's state, and then the one to which the last leads, which is MISSING where that terminates."""
    names = [name if name and name in table else None for name in schema.states]
    needed = {name: kept for name in names if name}
    goes_on = kept & ~table.flags("terminated", kept) if "terminated" in table else kept
    if "next_state" in table:
        needed["next_state"] = goes_on
    elif "terminated" in table:
        rule = (
            "true, as without next states each trial ends its episode. Give their title, as in "
            f"{column_option('next_state', 'TITLE')}, or give {column_option('terminated', None)}"
        )
        table.require("terminated", ~goes_on, rule)
    if listed and not needed:
        raise InputError(
            f"states (--states) is given, but {table.name} has no column of states: "
            f"give its title, as in {column_option('state', 'TITLE')}"
        )
    labelled = number_states(table, needed, listed) if needed else Numbered([], ())
    unlabelled = names.count(None)
    given = (np.where(s == MISSING, s, s + unlabelled) if unlabelled else s for s in labelled.arrays)
    own = iter(range(unlabelled))
    arrays = [next(given) if name else np.full(len(table), next(own), np.int32) for name in names]
    arrays.append(next(given) if "next_state" in table else np.full(len(table), MISSING, np.int32))
    return Numbered(arrays, (None,) * unlabelled + labelled.labels, labelled.is_unordered)


def _steps(sequences: Sequences, states: list[np.ndarray], choices: list[np.ndarray]) -> np.ndarray:
    """All but the rewards."""
    *visited, end = (s[sequences.rows] for s in states)
    terminated = end == MISSING
    next_states = [*visited[1:], np.where(terminated, visited[-1], end)]
    steps = np.zeros((len(end), len(choices)), CHOICE)
    for step, s, a, s_next in zip(steps.T, visited, choices, next_states, strict=True):
        step["s"], step["a"], step["s_next"] = s, a[sequences.rows], s_next
    breaks = (sequences.afresh | sequences.after_a_miss)[1:] | (end[:-1] != visited[0][1:])
    steps["afresh"][:, 0] = sequences.afresh
    steps["terminated"][:, -1] = terminated
    steps["truncated"][:, -1] = np.append(breaks, True) & ~terminated
    return steps.ravel()


def _read_offers(
    table: Table, schema: TrialSchema, offered: Any, steps: np.ndarray, rows: np.ndarray, choices: Numbered, states: int
) -> np.ndarray | None:
    n_actions = len(choices.labels)
    if offered is None:
        chosen = steps["a"].reshape(-1, schema.steps)
        refuse_separate_groups(table.name, seen_pairs(steps, states, n_actions), chosen, choices.labels)
    if not schema.offered and offered != "seen":
        return None
    check_memory(f"the offers of {n_actions:,} actions", len(table) * schema.steps * n_actions, "read fewer trials")
    if schema.offered:
        offers = named_offers(table, schema.actions[0], choices.arrays[0], choices.arrays[1:], n_actions)[rows]
    else:
        offers = seen_pairs(steps, states, n_actions).take(steps["s"], 0)
    return None if offers.all() else offers
