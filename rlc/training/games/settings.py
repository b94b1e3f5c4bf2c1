"""The specs of a game's players, and which of them each parameter is for."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from rlc import ir
from rlc.mdp import Players, Problem
from rlc.mdp.games.players import for_each_player
from rlc.project.several import by_parameter
from rlc.support.diagnostics import InputError

Specs = tuple[ir.Spec, ...]  # one for each player
_OWN = re.compile(r"player(\d+)\.(.+)")
_NEARLY_OWN = re.compile(r"(?!player\d+\.)[^.]*\d[^.]*\.")  # such as p1.alpha


def own_key(player: int, name: str) -> str:
    return f"player{player}.{name}"


def sources_of(algorithms: Any, game: Problem) -> tuple[Any, ...]:
    if isinstance(algorithms, list | tuple):
        raise InputError(f"{game.name} is a game: name each player's spec with rlc.Players(...), or one spec for all")
    return for_each_player(algorithms, "specs", game.name, len(game.seats))


def refuse_players(problem: Problem, *arguments: Any) -> None:
    if any(isinstance(argument, Players) for argument in arguments):
        raise InputError(f"{problem.name} is no game, so it takes nothing for several players (rlc.Players, or a,b)")


def by_player(what: str, given: Any, lineups: Sequence[Specs], game: Problem) -> dict[str, Any]:
    """Settings by the names of parameters, which start with `player0.` and so on where they are for one player.

    They may be given as one dict for each player. Each must be a parameter in some lineup.
    """
    count, every = len(game.seats), _named(spec for specs in lineups for spec in specs)
    if isinstance(given, Players | list | tuple):
        sets = for_each_player(
            given if isinstance(given, Players) else Players(*given), "parameter sets", game.name, count
        )
        if not all(isinstance(own, Mapping | None) for own in sets):
            raise InputError(f"{what} must be one dict of parameters for all players, or one for each")
        given = {own_key(player, name): value for player, own in enumerate(sets) for name, value in (own or {}).items()}
    if not isinstance(given, Mapping):
        return by_parameter(what, given, every)
    found: dict[str, Any] = {}
    for spelling, value in given.items():
        if isinstance(value, Players) or _NEARLY_OWN.match(str(spelling)):
            name = str(spelling).rpartition(".")[2]
            raise InputError(f"{spelling}: a value for one player has a name such as {own_key(count - 1, name)}")
        if not (match := _OWN.fullmatch(str(spelling))):
            (key,) = by_parameter(what, {spelling: value}, every)
        elif (player := int(match[1])) < count:
            key = own_key(player, _own_name(match[2], player, [specs[player] for specs in lineups]))
        else:
            raise InputError(f"there is no {spelling}, as the players of {game.name} are numbered 0 to {count - 1}")
        if key in found:
            raise InputError(f"the parameter {key} is given twice, in two spellings")
        found[key] = value
    return found


def _own_name(spelling: str, player: int, specs: list[ir.Spec]) -> str:
    try:
        return next(iter(by_parameter("params", {spelling: None}, _named(specs))))
    except InputError as error:
        raise InputError(f"player {player}: {error}") from None


def keys_for(player: int, spec: ir.Spec, keys: Container[str]) -> dict[str, str]:
    """Of these keys, the one that sets each parameter or input of a player. Its own comes before a shared one."""
    names = (*spec.defaults, *spec.inputs)
    return {name: key for name in names for key in (name, own_key(player, name)) if key in keys}


def _named(specs: Iterable[ir.Spec]) -> dict[str, ir.Spec]:
    """Two that were given as text may have one name."""
    named: dict[str, ir.Spec] = {}
    for spec in dict.fromkeys(specs):
        named[f"{spec.name} ({len(named) + 1})" if spec.name in named else spec.name] = spec
    return named
