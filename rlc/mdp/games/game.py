"""`rlc.Game`."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, Self

import numpy as np

from rlc.mdp.base import Problem
from rlc.mdp.continuous import Coding
from rlc.mdp.games.players import Players, check_players, for_each_player, no_table, sizes_of
from rlc.mdp.simulators.params import params_class
from rlc.mdp.simulators.rules import Seat
from rlc.mdp.simulators.simulator import Simulator
from rlc.support.caching import digest
from rlc.support.diagnostics import InputError
from rlc.support.validators import real, seal, whole

UNNAMED = "game"
States = int | tuple[int, ...] | Coding
Range = tuple[float, float]


class SeatedSimulator(Simulator):
    """A game as one of its players sees it."""

    def __init__(self, seat: Seat, initial_rewards: Any, *arguments: Any, **options: Any) -> None:
        self._seat = seat
        super().__init__(*arguments, **options)
        if initial_rewards is not None:
            if np.shape(initial_rewards) != (self.n_actions,):
                wanted = f"a number for each of the {self.n_actions} actions of player {seat.player}"
                raise InputError(f"initial_rewards must have {wanted}, not {initial_rewards!r}")
            self.initial_rewards = seal(np.array([real("each of initial_rewards", r) for r in initial_rewards]))

    def tabulated(self) -> NoReturn:
        raise no_table(self.name)

    def to_gymnasium(self) -> NoReturn:
        raise InputError(f"{self.name} is a game, but a Gymnasium environment takes the action of one learner")


class Game(Problem):
    """A simulator whose players act at once. `actions` has the number of each one's actions.

    `step(state, actions, rng, p)` takes a tuple of actions, and returns the next state, a tuple of rewards and whether
    the episode has terminated. A player sees `observe(state, player, p)` in place of the state, if that is given, and
    takes only the actions for which `legal(state, player, action, p)` is true. `states` may be `Players` of sizes.
    `profit_range` is the two mean rewards whose profit gains are 0 and 1, or a function of `p` that gives them.
    With `initial_rewards`, one for each action, a learner's values start as if that action paid so much for ever.
    All else is as in a Simulator.
    """

    is_table = False
    seats: tuple[SeatedSimulator, ...]
    _remake: Callable[[Mapping[str, Any]], Any] | None = None

    def __init__(
        self,
        reset: Callable[..., Any],
        step: Callable[..., Any],
        states: States | Players,
        actions: tuple[int, ...],
        params: Mapping[str, Any] | None = None,
        *,
        restart: Callable[..., Any] | None = None,
        observe: Callable[..., Any] | None = None,
        legal: Callable[..., Any] | None = None,
        max_episode_steps: int | None = None,
        profit_range: Range | Callable[[Any], Range] | None = None,
        initial_rewards: Any = None,
        name: str = UNNAMED,
    ) -> None:
        counts = _counts(actions, name)
        sizes = for_each_player(states, "entries of states", name, len(counts))
        firsts = for_each_player(initial_rewards, "entries of initial_rewards", name, len(counts))
        options = {"restart": restart, "observe": observe, "legal": legal, "max_episode_steps": max_episode_steps}
        seats = (
            SeatedSimulator(Seat(i, counts), firsts[i], reset, step, sizes[i], count, params, **options, name=name)
            for i, count in enumerate(counts)
        )
        self._given_range = profit_range
        self._seat_players(tuple(seats))

    def _seat_players(self, seats: tuple[SeatedSimulator, ...]) -> None:
        self.seats, self.name, self.max_episode_steps = seats, seats[0].name, seats[0].max_episode_steps
        self.n_states, self.n_actions = max(seat.n_states for seat in seats), max(seat.n_actions for seat in seats)
        self.coding = seats[0].coding if all(seat.coding == seats[0].coding for seat in seats) else None
        given = self._given_range
        if callable(given):
            given = given(params_class(tuple(self.params))(*self.params.values()))
        self.profit_range = None if given is None else _checked_range(given)

    def _each(self, change: Callable[[SeatedSimulator], SeatedSimulator]) -> Self:
        changed = copy.copy(self)
        changed._seat_players(tuple(map(change, self.seats)))
        return changed

    @property
    def params(self) -> Mapping[str, Any]:
        """To change one, use `resolve(game, name=value)`."""
        return self.seats[0].params

    def encode(self, observation: Any, player: int = 0) -> int:
        """The row of a player's Q for an observation."""
        return self._seat_of(player).encode(observation)

    def decode(self, state: int, player: int = 0) -> Any:
        """The observation of a row."""
        return self._seat_of(player).decode(state)

    def _seat_of(self, player: int) -> SeatedSimulator:
        return self.seats[whole("player", player, 0, len(self.seats) - 1)]

    def with_options(self, options: Mapping[str, Any]) -> Self:
        if not (options and self._remake):
            return self._each(lambda seat: seat.with_options(options)) if options else self
        remade = self._remake(options)
        return remade.with_time_limit(self.max_episode_steps) if self.max_episode_steps else remade

    def remade_by(self, remake: Callable[[Mapping[str, Any]], Self]) -> Self:
        """The options of a built-in game are not its parameters, but what those are worked out from."""
        changed = copy.copy(self)
        changed._remake = remake
        return changed

    def with_time_limit(self, max_episode_steps: int) -> Self:
        return self._each(lambda seat: seat.with_time_limit(max_episode_steps))

    def with_coding(self, coding: Coding) -> Self:
        return self._each(lambda seat: seat.with_coding(coding))

    def named(self, name: str) -> Self:
        return self._each(lambda seat: seat._with(name=name)) if self.name == UNNAMED else self

    def pinned(self, seed: int) -> Self:
        pinned = self._each(lambda seat: seat.pinned(seed))
        pinned._given_range = pinned.profit_range  # a pickle then holds no function of the user's
        return pinned

    @property
    def fingerprint(self) -> str:
        firsts = [None if seat.initial_rewards is None else seat.initial_rewards.tolist() for seat in self.seats]
        return digest(*(seat.fingerprint for seat in self.seats), repr((self.profit_range, firsts)))

    def may_terminate(self) -> bool:
        return self.seats[0].may_terminate()

    def endless_state(self) -> int | None:
        return self.seats[0].endless_state()

    def tabulated(self) -> NoReturn:
        raise no_table(self.name)

    def origin(self) -> dict[str, Any]:
        return self.seats[0].origin()

    def __repr__(self) -> str:
        return f"<Game {self.name}: {sizes_of(self.seats)}>"


def _counts(actions: Any, game: str) -> tuple[int, ...]:
    actions = actions.entries if isinstance(actions, Players) else actions
    if not isinstance(actions, tuple | list | np.ndarray):
        raise InputError(f"actions must have a number for each player, as in actions=(2, 2), not {actions!r}")
    check_players(game, len(actions))
    return tuple(whole("each of actions", count, 1) for count in actions)


def _checked_range(given: Any) -> Range:
    if np.shape(given) != (2,) or given[0] == given[1]:
        raise InputError(f"profit_range must be two different mean rewards, for the gains 0 and 1, not {given!r}")
    return real("each of profit_range", given[0]), real("each of profit_range", given[1])
