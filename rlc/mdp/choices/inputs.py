"""Numbers for each step: its reward, and a spec's inputs."""

import numpy as np

from rlc.mdp.choices.coding import Label, Listed
from rlc.mdp.choices.columns import InputColumns, Steps
from rlc.mdp.choices.wording import column_option, listing
from rlc.support.diagnostics import InputError
from rlc.support.tables.table import Table


def step_numbers(table: Table, columns: Steps, needed: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A number for each step of `rows`. It is 0 without a column, and where it is neither `needed` nor given."""
    numbers = np.zeros((len(rows), len(columns)))
    for step, name in enumerate(columns):
        if name is not None:
            values = table.numbers(name, needed)[rows]
            np.copyto(numbers[:, step], values, where=np.isfinite(values))
    return numbers.ravel()


def read_input(
    table: Table,
    name: str,
    columns: InputColumns,
    actions: tuple[Label, ...],
    rows: np.ndarray,
    offered: np.ndarray | None,
) -> np.ndarray:
    """(steps,), or (steps, actions), in which an action that a row does not offer needs no value."""
    needed = np.zeros(len(table), bool)
    needed[rows] = True
    if not columns.is_by_action:
        return step_numbers(table, columns.parts[0], needed, rows)
    values = []
    for a, part in enumerate(_in_order(name, columns, actions)):
        if offered is not None:
            needed[rows] = offered[:, a].reshape(len(rows), -1).any(1)
        values.append(step_numbers(table, part, needed, rows))
    return np.column_stack(values)


def _in_order(name: str, columns: InputColumns, actions: tuple[Label, ...]) -> list[Steps]:
    places = list(range(len(columns.parts)))
    if columns.labels is not None:
        known = Listed(actions)
        places = [known.place(str(label).strip()) for label in columns.labels]
    if sorted(places) != list(range(len(actions))):
        given = len(places) if columns.labels is None else f"them for {listing(columns.labels)}"
        raise InputError(
            f"the input '{name}' needs a column for each of the actions {listing(actions)}, but has {given}: "
            f"give them in that order, as in {column_option(name, ['TITLE1', 'TITLE2'])}, or as a dict from each "
            "action to its title, or to None for 0"
        )
    return [columns.parts[part] for part in np.argsort(places)]
