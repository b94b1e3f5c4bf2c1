"""MDPs from nested lists of outcomes. Names and missing end flags are translated for the runtime's reader."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from rlc.mdp.names import Names, find_slip, is_index
from rlc.mdp.starts import start_distribution
from rlc.mdp.tabular import Built
from rlc.runtime.outcomes import OUTCOME_FORM, list_outcomes, sorted_columns
from rlc.support.diagnostics import InputError
from rlc.support.validators import check_size

Nested = dict[Any, dict[Any, list[Any]]]  # P[state][action] lists (probability, next_state, reward, terminated, ...)
_FORMS = f"{OUTCOME_FORM} or (probability, next_state, reward)"
_UNFLAGGED = 3  # the length of an outcome without `terminated`


def from_outcomes(
    cls: type[Built], P: Any, start: Any, max_episode_steps: int | None, name: str, min_actions: int = 1
) -> Built:
    nested = with_flags(P)
    states, actions = _state_names(nested), _action_names(nested)
    if states or actions:
        nested = renumbered(nested, _number_of(states), _number_of(actions))
    state_labels, action_labels = (names.labels if names else None for names in (states, actions))
    try:
        n_states, n_actions, rows = list_outcomes(nested, may_be_noisy=True)
    except ValueError as error:
        raise InputError(_labelled(str(error), state=state_labels, action=action_labels)) from None
    n_states, n_actions = len(state_labels or ()) or n_states, max(n_actions, min_actions)
    check_size(n_states, n_actions, len(rows))
    offsets, (probability, next_state, reward, terminated, reward_sd) = sorted_columns(rows, n_states, n_actions)
    lowest_acting = min(row[0] for row in rows)
    start = start_distribution(start, n_states, state_labels, states.names if states else (), lowest_acting)
    arrays = offsets, probability, next_state, reward, terminated, start, reward_sd
    return cls(n_states, n_actions, *arrays, max_episode_steps, name, None, state_labels, action_labels)


def with_flags(P: Any) -> Nested:
    """P as dicts of lists, in which each outcome names a next state and says whether it terminates."""
    nested: Nested = {
        state: {action: _listed(state, action, found) for action, found in _entries(row, f"P[{state!r}]", "action")}
        for state, row in _entries(P, "P", "state")
    }
    if _lacks_flags(nested):
        _add_flags(nested)
    if None not in nested:
        _complete_next_states(nested)
    return nested


def renumbered(nested: Nested, state_of: Callable[[Any], int], action_of: Callable[[Any], int]) -> Nested:
    return {
        state_of(state): {
            action_of(action): [(p, state_of(next_state), *rest) for p, next_state, *rest in outcomes]
            for action, outcomes in row.items()
        }
        for state, row in nested.items()
    }


def _entries(entries: Any, name: str, kind: str) -> Iterable[tuple[Any, Any]]:
    if isinstance(entries, Mapping):
        return entries.items()
    if isinstance(entries, str) or not isinstance(entries, Iterable):
        raise InputError(f"{name} must be a dict or list with an entry for each {kind}, not {type(entries).__name__}")
    return enumerate(entries)


def _listed(state: Any, action: Any, outcomes: Any) -> list[Any]:
    if not isinstance(outcomes, Iterable) or (isinstance(outcomes, dict) and outcomes):
        raise _malformed(state, action, f"is {outcomes!r}")
    listed = list(outcomes)
    for outcome in listed:
        if not isinstance(outcome, tuple | list | np.ndarray) or not _UNFLAGGED <= len(outcome) <= 5:
            hint = "; for arrays of probabilities, use MDP.from_arrays" if isinstance(outcomes, np.ndarray) else ""
            raise _malformed(state, action, f"holds {outcome!r}", hint)
        try:
            hash(outcome[1])
        except TypeError:
            raise _malformed(state, action, f"has the next state {outcome[1]!r}", "; name it by a tuple") from None
    return listed


def _malformed(state: Any, action: Any, fault: str, hint: str = "") -> InputError:
    return InputError(f"P[{state!r}][{action!r}] must be a list of outcomes, but {fault}: an outcome is {_FORMS}{hint}")


def _pairs(nested: Nested) -> Iterator[tuple[Any, Any, list[Any]]]:
    return ((state, action, outcomes) for state, row in nested.items() for action, outcomes in row.items())


def _next_states(nested: Nested) -> Iterator[Any]:
    return (outcome[1] for _, _, outcomes in _pairs(nested) for outcome in outcomes)


def _lacks_flags(nested: Nested) -> bool:
    examples = {len(each) == _UNFLAGGED: (s, a, each) for s, a, outcomes in _pairs(nested) for each in outcomes}
    if not examples:
        raise InputError(f"P has no outcomes: P[s][a] must be a list of {_FORMS}")
    if len(examples) > 1:
        state, action, outcome = examples[True]
        raise _malformed(state, action, f"holds {outcome!r}", "; give terminated in all outcomes or in none")
    return True in examples


def _add_flags(nested: Nested) -> None:
    """An outcome terminates if its next state has no action. Numbered ends count among the states."""
    acting = dict.fromkeys(state for state, _, outcomes in _pairs(nested) if outcomes)
    unlisted = [state for state in dict.fromkeys(_next_states(nested)) if state not in nested and state is not None]
    if all(map(is_index, nested)):
        nested.update({state: {} for state in unlisted if is_index(state)})
    else:
        _refuse_mistyped_ends(unlisted, list(acting))
    for _, _, outcomes in _pairs(nested):
        outcomes[:] = [(*outcome, outcome[1] not in acting) for outcome in outcomes]


def _refuse_mistyped_ends(ends: list[Any], acting: list[Any]) -> None:
    def labels(names: list[Any]) -> dict[int, str]:
        return {place: str(name).casefold() for place, name in enumerate(names)}

    if slip := find_slip(labels(ends), labels(acting)):
        end, meant = ends[slip[0]], acting[slip[1]]
        raise InputError(
            f"P leads to the state {end!r}, but has no entry for it: did you mean {meant!r}? "
            f"If it ends the episode, say so with P[{end!r}] = {{}}"
        )


def _complete_next_states(nested: Nested) -> None:
    """An outcome that terminates may have None as its next state, for which its own state then stands."""
    for state, action, outcomes in _pairs(nested):
        for place, outcome in enumerate(outcomes):
            if outcome[1] is None:
                if not outcome[3]:
                    raise _malformed(state, action, f"holds {outcome!r}", "; only one that terminates may lead to None")
                outcomes[place] = (outcome[0], state, *outcome[2:])


def _state_names(nested: Nested) -> Names | None:
    return None if all(map(is_index, nested)) else Names("state", (*nested, *_next_states(nested)))


def _action_names(nested: Nested) -> Names | None:
    actions = [action for row in nested.values() for action in row]
    return None if all(map(is_index, actions)) else Names("action", actions)


def _number_of(names: Names | None) -> Callable[[Any], int]:
    return names.numbers.__getitem__ if names else lambda index: index


def _labelled(message: str, **labels: tuple[str, ...] | None) -> str:
    """The runtime's message, which starts with the numbers of a state and an action, with their labels instead."""

    def named(match: re.Match[str]) -> str:
        known = labels[match[1]]
        return f"{match[1]} {known[int(match[2])]!r}" if known else match[0]

    return re.sub(r"(state|action) (\d+)", named, message, count=2)
