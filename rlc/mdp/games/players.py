"""`rlc.Players`."""

from collections.abc import Iterable
from typing import Any

from rlc.mdp.base import Problem
from rlc.support.diagnostics import InputError
from rlc.support.wording import counted

MAX_PLAYERS = 16


class Players:
    """One entry for each player of a game, in order: their specs, parameters, initial values or states."""

    def __init__(self, *entries: Any) -> None:
        if not entries:
            raise InputError('Players takes one entry for each player, as in rlc.Players("q_learning", "sarsa")')
        self.entries = entries

    def __repr__(self) -> str:
        return f"Players({', '.join(map(repr, self.entries))})"


def for_each_player(given: Any, what: str, game: str, count: int) -> tuple[Any, ...]:
    """The entries of `Players`. Anything else is for all alike."""
    if not isinstance(given, Players):
        return (given,) * count
    if len(given.entries) != count:
        is_one_list = len(given.entries) == 1 and isinstance(given.entries[0], list | tuple)
        fix = "give one for each, as in Players(*entries)" if is_one_list else "give one for each"
        raise InputError(
            f"{game} has {counted(count, 'player')}, but the number of {what} is {len(given.entries)}: {fix}"
        )
    return given.entries


def check_players(game: str, count: int) -> None:
    if not 1 <= count <= MAX_PLAYERS:
        raise InputError(f"{game} has {count:,} players, but a game has 1 to {MAX_PLAYERS}")


def sizes_of(seats: Iterable[Problem]) -> str:
    return "; ".join(f"{seat.coding or f'{seat.n_states} states'}, {seat.n_actions} actions" for seat in seats)


def no_table(game: str) -> InputError:
    return InputError(
        f"{game} is a game, in which each player's problem changes as the others learn, so it has no table"
    )
