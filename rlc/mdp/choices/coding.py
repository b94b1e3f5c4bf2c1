"""From the labels of actions and states to their numbers. A coding that might mean another model is refused."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from rlc.mdp.choices.columns import as_list
from rlc.mdp.choices.wording import keyword, listing
from rlc.support.diagnostics import InputError
from rlc.support.tables.labels import (
    CODE,
    INTEGER,
    MISSING,
    MISSING_VALUE,
    PLACEHOLDER,
    Coded,
    Labelled,
    as_number,
    share_labels,
)
from rlc.support.tables.table import Table

Label = int | float | str

NO_KEY = "None"  # PsychoPy's word for no response, which in a go/no-go task is a choice
NO_CHOICE = re.compile(
    r"(?i)none|na|nil|miss(ed)?|skip(ped)?|omit(ted)?|omission|invalid|abort(ed)?|(too.?)?(late|slow)|timed?.?out"
    r"|no.?(resp(onse)?|choice|answer|key|press)|nr|-9+|9{3,}"
)
RARE = 0.5  # of the mean count of the other actions


class Listed:
    """Labels that the user has given, as numbers or as text."""

    def __init__(self, items: Any) -> None:
        texts = [unicodedata.normalize("NFC", str(item).strip()) for item in as_list(items)]
        values = list(map(label_of, texts))
        # 01 is 1, unless both are listed.
        self.labels = tuple(
            text if CODE.fullmatch(text) and values.count(value) > 1 else value
            for text, value in zip(texts, values, strict=True)
        )
        self._places = {label: place for place, label in enumerate(self.labels)}

    def place(self, text: str) -> int:
        return self._places.get(text, self._places.get(label_of(text), MISSING))

    def __contains__(self, text: str) -> bool:
        return self.place(text) != MISSING


@dataclass(frozen=True, eq=False)
class Numbered:
    """Columns as indices into `labels`. They are MISSING where empty, and in a missed trial."""

    arrays: list[np.ndarray]
    labels: tuple[Any, ...]
    is_unordered: bool = False


def label_of(text: str) -> Label:
    """1, 1.0 and +1 are one label."""
    if INTEGER.fullmatch(text):
        return int(text)
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    number = as_number(text.replace("−", "-"))
    if not math.isfinite(number) or (text.isdigit() and number >= 2**53):
        return text
    return int(number) if number.is_integer() else number


def fixed_set(name: str, items: Any) -> Listed | None:
    """The user's `actions` or `states`."""
    if items is None:
        return None
    listed = Listed(items)
    if isinstance(items, str | set | frozenset) or len(listed.labels) < (2 if name == "actions" else 1):
        raise InputError(
            f"{name} must list all the {name} in their order, as in {keyword(name, [1, 2])}, not {items!r}"
        )
    if len(set(listed.labels)) < len(listed.labels):
        raise InputError(f"{name} (--{name}) lists one of them twice: {listing(listed.labels)}")
    return listed


def are_given(column: Coded, missed: Listed) -> np.ndarray:
    """The rows in which a column names an action."""
    return ~column.where(lambda text: text in missed or (text != NO_KEY and MISSING_VALUE.fullmatch(text)))


def number_actions(
    table: Table, columns: Sequence[str], kept: np.ndarray, listed: Listed | None, missed: Listed
) -> Numbered:
    """`columns` are those of the choices, and of the options on offer."""
    coded = [table.coded(name) for name in columns]
    found = share_labels([column.only(kept & are_given(column, missed)) for column in coded], words=[NO_KEY])
    if listed is not None:
        if (stray := next((text for text in found.labels if text not in listed), None)) is not None:
            fix = _missed_option(missed, [stray])
            rule = f"one of the actions {listing(listed.labels)}. If it marks a missed choice, give {fix}"
            table.require_labels(columns, found, np.array([text != stray for text in found.labels]), rule)
        return _in_listed_order(found, listed)

    actions = _in_natural_order(table, columns, found, "actions")
    if (marks := _marks_of_missed_choices(found)).any():
        codes = [text for text, is_mark in zip(found.labels, marks, strict=True) if is_mark]
        rule = (
            f"a choice, and this looks like a code for a missed one. If it is, give {_missed_option(missed, codes)}; "
            f"if it is a choice, give {keyword('actions', list(actions.labels))}"
        )
        table.require_labels(columns, found, ~marks, rule)
    if len(actions.labels) < 2:
        raise InputError(
            f"every choice in {table.name} is {actions.labels[0]!r}, so the other actions are unknown: "
            f"list them all, as in {keyword('actions', [actions.labels[0], 'OTHER'])}"
        )
    return actions


def number_states(table: Table, needed: dict[str, np.ndarray], listed: Listed | None) -> Numbered:
    """`needed` has the rows that count in each step's column, and in that of the next state."""
    columns = list(needed)
    words = [label for label in listed.labels if label != ""] if listed else []
    found = share_labels([table.coded(name).only(rows) for name, rows in needed.items()], words=words)
    of_steps = {name: array for name, array in zip(columns, found.arrays, strict=True) if name != "next_state"}
    for name, array in of_steps.items():
        table.require(name, (array != MISSING) | ~needed[name], "a state, as the trial's choices were made")
    if listed is not None:
        rule = f"one of the states {listing(listed.labels)}, which states (--states) lists"
        table.require_labels(columns, found, np.array([text in listed for text in found.labels]), rule)
        return _in_listed_order(found, listed)

    states = _in_natural_order(table, columns, found, "states")
    fix = keyword("states", list(states.labels))
    marks = np.array([bool(PLACEHOLDER.fullmatch(text)) for text in found.labels])
    table.require_labels(columns, found, ~marks, f"a state, not a mark for a missing one (if it is a state: {fix})")
    for (one, ones), (other, others) in combinations(zip(of_steps, states.arrays, strict=False), 2):
        if shared := [states.labels[s] for s in np.intersect1d(ones[needed[one]], others[needed[other]])]:
            raise InputError(
                f"{table.name} has the states {listing(shared)} both in {table.schema.called(one)!r} and in "
                f"{table.schema.called(other)!r}, so different steps would share their values. If they are the same "
                f"states, give {fix}; if not, give each step labels of its own, or None for a step with one state"
            )
    return states


def _in_listed_order(found: Labelled, listed: Listed) -> Numbered:
    return Numbered(_renumbered(found, [listed.place(text) for text in found.labels]), listed.labels)


def _in_natural_order(table: Table, columns: Sequence[str], found: Labelled, name: str) -> Numbered:
    """Numbers in rising order, and then words in sorted order."""
    values = list(map(label_of, found.labels))
    labels = sorted(set(values), key=lambda label: (isinstance(label, str), label))
    table.refuse_formula_errors(columns, found)
    twins = found.equal_codes() or found.look_alikes()
    if twins and (values[twins[0]] != values[twins[1]] or CODE.fullmatch(found.labels[twins[0]])):
        table.refuse_twins(columns, found, twins, keyword(name, list(found.labels)))
    places = {label: place for place, label in enumerate(labels)}
    are_words = any(isinstance(label, str) for label in labels)
    return Numbered(
        _renumbered(found, [places[value] for value in values]), tuple(labels), are_words and len(labels) > 1
    )


def _renumbered(found: Labelled, places: list[int]) -> list[np.ndarray]:
    if places == list(range(len(places))):
        return found.arrays
    return [np.array([*places, MISSING], np.int32)[array] for array in found.arrays]


def _marks_of_missed_choices(found: Labelled) -> np.ndarray:
    """Which labels look like no choice: by their spelling, or as the odd ones among the others."""
    marks = np.array([bool(PLACEHOLDER.fullmatch(text) or NO_CHOICE.fullmatch(text)) for text in found.labels])
    values = list(map(label_of, found.labels))
    are_words = np.array([isinstance(value, str) for value in values])
    words, numbers = (found.counts[kind & ~marks].sum() for kind in (are_words, ~are_words))
    if words and numbers:
        return marks | (are_words if words <= numbers else ~are_words)
    counts: dict[Label, int] = {}
    for value, count, is_mark in zip(values, found.counts, marks, strict=True):
        if not is_mark:
            counts[value] = counts.get(value, 0) + count
    return marks | np.array([value in counts and _looks_like_a_code(value, counts) for value in values])


def _looks_like_a_code(value: Label, counts: dict[Label, int]) -> bool:
    if len(counts) < 3 or value not in (0, -1, 9, 99):
        return False
    if value == -1 and 0 not in counts and 1 in counts and 2 in counts and -2 not in counts:
        return True
    if value in (9, 99) and int(value) - 1 in counts:
        return False
    return counts[value] < RARE * (sum(counts.values()) - counts[value]) / (len(counts) - 1)


def _missed_option(missed: Listed, texts: Sequence[str]) -> str:
    return keyword("missed", [*missed.labels, *map(label_of, texts)])
