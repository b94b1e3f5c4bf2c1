"""Which column of a trial file holds what."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rlc.mdp.choices.wording import column_option, keyword
from rlc.mdp.logs.endings import END_COLUMNS
from rlc.mdp.transitions import ANY_END, TERMINATION, TRANSITION_COLUMNS
from rlc.support.diagnostics import InputError, suggest
from rlc.support.tables.headers import Column, Kind, Schema, given_places
from rlc.support.tables.table import Table


def _role(name: str, kind: Kind, aliases: tuple[str, ...] = (), variants: tuple[str, ...] = ()) -> Column:
    usual = TRANSITION_COLUMNS[name]
    return Column(kind, usual.aliases + aliases, usual.variants + variants)


ROLES = {
    "action": _role("action", "label", ("choice",), ("chosen", "response", "resp")),
    "reward": _role("reward", "score", ("outcome", "feedback"), ("payoff", "reinforcement")),
    "state": _role("state", "label"),
    "next_state": _role("next_state", "label"),
    "terminated": replace(END_COLUMNS["terminated"], near=f"{TERMINATION}|{ANY_END}"),
}
NEEDED_ROLES = ("action", "reward")
LAST_STEP_ROLES = ("next_state", "terminated")
LABELS, SCORES = Column("label"), Column("score")

Inputs = Mapping[str, tuple[bool, bool]]  # whether each is by action, and whether it is required
Steps = list[str | None]  # the name in the schema of each step's column


@dataclass(frozen=True)
class InputColumns:
    """An input has one part, or one for each action."""

    parts: list[Steps]
    is_by_action: bool
    labels: list[Any] | None = None  # of the parts' actions, unless these are in their order

    def is_in(self, table: Table) -> bool:
        return all(name in table for part in self.parts for name in part if name)


class TrialSchema(Schema):
    """A column that is not a role's only one has a name that is made up, which no message shows."""

    layout = "it as a table (CSV, Parquet or .xlsx) with one row for each trial"

    def __init__(self, columns: Mapping[str, Any] | None, by: Any, reset: Any, offered: Any, inputs: Inputs) -> None:
        super().__init__({}, {}, columns if not isinstance(columns, Mapping) else None)
        self.required: dict[str, Column] = {}
        self._purposes: dict[str, str] = {}
        self._input_titles: dict[str, str] = {}  # these may serve a role too
        self._titles = dict(columns or {})
        self._refuse_unknown_keys([*ROLES, *inputs])

        self.steps = self._count_steps()
        self.actions = [name for name in self._role_steps("action") if name]
        if len(self.actions) < self.steps:
            raise InputError(f"each step of a trial needs a column of choices: give {self._example('action')}")
        self.states, self.rewards = self._role_steps("state"), self._role_steps("reward")
        for role in LAST_STEP_ROLES:
            self._add_last_step_role(role)
        self.by = [self._add("by", title, LABELS) for title in dict.fromkeys(as_list(by))]
        self.reset = [self._add("reset", title, LABELS) for title in as_list(reset)]
        self.offered = [self._add("offered", title, LABELS) for title in self._offered_titles(offered)]
        self.inputs = {name: found for name, kind in inputs.items() if (found := self._add_input(name, *kind))}

    def called(self, name: str) -> str:
        return self.given.get(name) or self._input_titles.get(name) or name

    def is_variant(self, name: str, title: str) -> bool:
        return name in ROLES and super().is_variant(name, title)

    def ambiguous(self, role: str, title: str) -> InputError:
        titles = [*[None] * (self.steps - 1), title] if role == "state" else [title, *["TITLE"] * (self.steps - 1)]
        return InputError(
            f"a trial has {self.steps} steps, so the one column {title!r} for {role} is ambiguous: "
            f"give one for each step, as in {column_option(role, titles)}"
        )

    def _refuse_unknown_keys(self, known: Sequence[str]) -> None:
        for key, title in self._titles.items():
            if key not in known:
                is_swapped = isinstance(title, str) and title in known
                fix = f"its name comes first: {column_option(title, key)}" if is_swapped else suggest(str(key), known)
                raise InputError(f"columns (--column) has {key!r}, which is neither a role nor a spec's input: {fix}")

    def _count_steps(self) -> int:
        lengths = {role: len(self._titles[role]) for role in ROLES if _is_list(self._titles.get(role))}
        if len(set(lengths.values())) > 1 or 0 in lengths.values():
            counts = " and ".join(f"{length} for {role}" for role, length in lengths.items())
            raise InputError(f"each list in columns (--column) needs a title or None for each step, but has {counts}")
        return max(lengths.values(), default=1)

    def _example(self, role: str) -> str:
        return column_option(role, "TITLE" if self.steps == 1 else [f"TITLE{n + 1}" for n in range(self.steps)])

    def _role_steps(self, role: str) -> Steps:
        titles = self._titles.get(role)
        if _is_list(titles):
            return [None if title is None else self._add(role, title, ROLES[role]) for title in as_list(titles)]
        if self.steps > 1 and role != "reward" and titles is not None:
            raise self.ambiguous(role, titles)
        if self.steps > 1 and role == "action":
            return []
        self._add_role(role, self._titles)
        return [*[None] * (self.steps - 1), None if self.given.get(role, role) is None else role]

    def _add_last_step_role(self, role: str) -> None:
        titles = self._titles
        if _is_list(titles.get(role)):
            *earlier, last = titles[role]
            if any(title is not None for title in earlier):
                fix = column_option(role, last or "TITLE")
                raise InputError(f"only a row's last step has a column for {role}, as the others lead on: give {fix}")
            titles = {role: last}
        self._add_role(role, titles)

    def _add_role(self, role: str, titles: Mapping[str, Any]) -> None:
        self.columns[role], self._purposes[role] = ROLES[role], role
        if role in titles:
            self.given[role] = None if titles[role] is None else str(titles[role])
        if role in NEEDED_ROLES and self.given.get(role, role) is not None:
            self.required[role] = ROLES[role]

    def _add(self, purpose: str, title: Any, column: Column, is_required: bool = True) -> str:
        name = f"column_{len(self.columns)}"
        self.columns[name], self._purposes[name] = column, purpose
        if column is SCORES:
            self._input_titles[name] = str(title)
        else:
            self.given[name] = str(title)
        if is_required:
            self.required[name] = column
        return name

    def _offered_titles(self, offered: Any) -> list[Any]:
        if offered is None or (isinstance(offered, str) and offered in ("all", "seen")):
            return []
        if not _is_list(offered) or not len(offered):
            raise InputError(
                f"offered must be 'all', 'seen' or the titles of the columns that name the options, as in "
                f"{keyword('offered', ['left', 'right'])}, not {offered!r}"
            )
        if self.steps > 1:
            raise InputError(f"columns of options are for trials of one step: give {keyword('offered', 'seen')}")
        return list(offered)

    def _add_input(self, name: str, is_by_action: bool, is_required: bool) -> InputColumns | None:
        if name in ROLES or name not in self._titles:
            column = self._add(name, name, SCORES, is_required)
            return InputColumns([[column] * self.steps], is_by_action)
        titles = self._titles[name]
        if titles is None:
            if is_required:
                raise InputError(f"the input '{name}' has no default, so it needs a column: {self._example(name)}")
            return None
        if not is_by_action:
            return InputColumns([self._input_steps(name, titles)], is_by_action)
        if isinstance(titles, Mapping):
            return InputColumns([self._input_steps(name, each) for each in titles.values()], is_by_action, list(titles))
        if self.steps > 1:
            raise InputError(
                f"the input '{name}' has a value for each action, and a trial has several steps: "
                f"give a dict from actions to titles, as in columns={{'{name}': {{1: 'TITLE1', 2: 'TITLE2'}}}}"
            )
        return InputColumns([self._input_steps(name, each) for each in as_list(titles)], is_by_action)

    def _input_steps(self, name: str, titles: Any) -> Steps:
        if isinstance(titles, Mapping) or (_is_list(titles) and len(titles) != self.steps):
            raise InputError(f"the input '{name}' has one value in each step, not {titles!r}: {self._example(name)}")
        names = [None if title is None else self._add(name, title, SCORES) for title in as_list(titles) or [None]]
        return names if _is_list(titles) else names * self.steps

    def _match(self, titles: Sequence[str]) -> dict[str, list[int]]:
        found = {name: places for name, places in super()._match(titles).items() if name not in self._input_titles}
        for name, wanted in self._input_titles.items():
            places = given_places(wanted, dict(enumerate(titles)))
            if self._purposes[name] not in self._titles:
                places = [place for place in places if titles[place] == wanted]
            if places:
                found[name] = places
        return found

    def _wanted(self, missing: Sequence[str], titles: Sequence[str]) -> tuple[list[str], str]:
        wanted, fixes = [], []
        for name in missing:
            purpose, title = self._purposes[name], self.called(name)
            close = difflib.get_close_matches(title, titles, 1, 0.75)
            hint = f" (did you mean {close[0]!r}?)" if close else ""
            wanted.append(repr(title) + ("" if title == purpose else f" for {purpose}") + hint)
            is_keyword = name in (*self.by, *self.reset, *self.offered)
            titles_of = ["TITLE1", "TITLE2"] if purpose == "offered" else "TITLE"
            fixes.append(keyword(purpose, titles_of) if is_keyword else self._example(purpose))
        return wanted, f"Give its own titles, as in {' and '.join(dict.fromkeys(fixes))}"

    def _choosing(self, name: str, title: str) -> str:
        return super()._choosing(name, title) if self.called(name) in ROLES else "keep one, or rename the others"


def as_list(items: Any) -> list[Any]:
    """An argument that is None, one item or several."""
    return list(items) if _is_list(items) else [] if items is None else [items]


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
