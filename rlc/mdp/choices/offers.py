"""Which actions a subject could choose from."""

from collections.abc import Sequence

import numpy as np

from rlc.mdp.choices.coding import Label
from rlc.mdp.choices.wording import keyword, listing
from rlc.support.diagnostics import InputError
from rlc.support.tables.labels import MISSING
from rlc.support.tables.table import Table


def seen_pairs(steps: np.ndarray, n_states: int, n_actions: int) -> np.ndarray:
    """(states, actions) booleans: what anyone has chosen where."""
    seen = np.zeros(n_states * n_actions, bool)
    seen[steps["s"] * np.intp(n_actions) + steps["a"]] = True
    return seen.reshape(n_states, n_actions)


def named_offers(
    table: Table, choice: str, chosen: np.ndarray, options: list[np.ndarray], n_actions: int
) -> np.ndarray:
    """(data rows, actions) booleans, from the columns that name the options."""
    rows, offered = np.arange(len(table)), np.zeros((len(table), n_actions + 1), bool)
    for option in options:
        offered[rows, option] = True  # MISSING goes to the spare last column
    rule = "one of the options that its row names in the columns of offered (--offered), under the same label"
    table.require(choice, offered[rows, chosen] | (chosen == MISSING), rule)
    return offered[:, :n_actions]


def refuse_separate_groups(name: str, seen: np.ndarray, choices: np.ndarray, labels: Sequence[Label]) -> None:
    """Refuse data in which some actions seem never to be on offer together. `choices` is (trials, steps)."""
    if len(labels) < 4:
        return
    groups = _action_groups(seen)
    large = [np.flatnonzero(groups == group) for group in np.flatnonzero(np.bincount(groups) > 1)[:2]]
    if len(large) == 2:
        one, other = (listing(labels[a] for a in group.tolist()) for group in large)
        raise _unclear(name, f"the actions {one} are chosen in some states, and {other} only in others")
    for step, chosen in enumerate(choices.T if choices.shape[1] > 1 else (), 1):
        taken = np.flatnonzero(np.bincount(chosen))
        if 2 <= len(taken) <= np.count_nonzero(seen.any(0)) - 2:
            raise _unclear(name, f"step {step} has only the actions {listing(labels[a] for a in taken.tolist())}")


def _action_groups(seen: np.ndarray) -> np.ndarray:
    """For each action, the lowest one to which shared states link it."""
    s, a = np.nonzero(seen)
    groups = np.arange(seen.shape[1])
    while True:
        lowest, linked = np.full(len(seen), len(groups)), groups.copy()
        np.minimum.at(lowest, s, groups[a])
        np.minimum.at(linked, a, lowest[s])
        if (linked == groups).all():
            return groups
        groups = linked[linked]


def _unclear(name: str, cause: str) -> InputError:
    return InputError(
        f"in {name}, {cause}, so not all seem to be on offer in each trial. Say which are: "
        f"{keyword('offered', 'seen')} for those that anyone chose in the state, {keyword('offered', 'all')} for all, "
        f"or {keyword('offered', ['TITLE1', 'TITLE2'])} for columns that name them"
    )
