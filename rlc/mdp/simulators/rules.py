"""A simulator's functions called from plain Python, with every answer checked."""

import hashlib
import math
import re
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from rlc.mdp.continuous import Coding
from rlc.mdp.model import MDP
from rlc.mdp.names import plain
from rlc.mdp.simulators.params import params_class
from rlc.mdp.simulators.pinning import COPY, Pinned
from rlc.mdp.simulators.uses import place
from rlc.support.caching import digest
from rlc.support.diagnostics import InputError
from rlc.support.validators import seal, whole

FORMS = {
    "reset": ("rng", "p"),
    "restart": ("state", "rng", "p"),
    "step": ("state", "action", "rng", "p"),
    "observe": ("state", "p"),
    "legal": ("state", "action", "p"),
}
GAME_FORMS = FORMS | {
    "step": ("state", "actions", "rng", "p"),
    "observe": ("state", "player", "p"),
    "legal": ("state", "player", "action", "p"),
}
_NUMBERS = (int, float, np.bool_, Real)  # concrete types first: they are much quicker to test


class Numbering:
    """Observations are whole numbers below a size, or tuples of them, which count row-major."""

    coding: Coding | None = None

    def __init__(self, states: Any) -> None:
        self.is_tuple = isinstance(states, tuple | list | np.ndarray)
        self.sizes = tuple(whole("a size in states", n, 1) for n in (states if self.is_tuple else [states]))
        if not self.sizes:
            raise InputError("states must be a size, a tuple of sizes, Bins or Tiles")
        self.states: Any = self.sizes if self.is_tuple else self.sizes[0]
        self.count = math.prod(self.sizes)

    def fits(self, observation: Any) -> bool:
        """Whether it has the right form, in range or not."""
        has_length = isinstance(observation, tuple) and len(observation) == len(self.sizes)
        return is_state(observation) and (has_length if self.is_tuple else not isinstance(observation, tuple))

    def find(self, observation: Any) -> int | None:
        s = 0
        for value, size in zip(observation if self.is_tuple else (observation,), self.sizes, strict=True):
            if not (0 <= value < size and value == int(value)):
                return None
            s = s * size + int(value)
        return s

    def encode(self, observation: Any) -> int:
        observation = tuple(observation) if np.ndim(observation) == 1 else observation
        if not self.fits(observation) or (s := self.find(observation)) is None:
            raise InputError(f"{shown(observation)} is outside states={self.states}")
        return s

    def decode(self, s: int) -> Any:
        values = tuple(map(int, np.unravel_index(whole("state", s, 0, self.count - 1), self.sizes)))
        return values if self.is_tuple else values[0]

    @property
    def bounds(self) -> tuple[Sequence[float], Sequence[float]]:
        """For bins or tiles, in which each whole number is in the middle of its share."""
        return [-0.5] * len(self.sizes), [size - 0.5 for size in self.sizes]

    def rule(self, observation: Any) -> str:
        """The one that an observation has broken."""
        ranges = " and ".join(f"0 to {size - 1}" for size in self.sizes)
        rule = f"a tuple of whole numbers, from {ranges}" if self.is_tuple else f"a whole number from {ranges}"
        has_fraction = is_state(observation) and any(x % 1 > 0 for x in np.ravel(observation).tolist())
        return (
            f"{rule}. For real numbers, give states=rlc.Bins(low, high, counts) or rlc.Tiles" if has_fraction else rule
        )


class RealNumbering(Numbering):
    """Observations are real numbers. One alone may be in a tuple or not."""

    coding: Coding

    def __init__(self, coding: Coding) -> None:
        self.states = self.coding = coding
        self.sizes, self.count, self.is_tuple = coding.counts, coding.n_states, len(coding.counts) > 1

    def fits(self, observation: Any) -> bool:
        return is_state(observation) and np.size(observation) == len(self.sizes) and not np.isnan(observation).any()

    def find(self, observation: Any) -> int:
        return self.coding.cell(tuple(map(float, np.ravel(observation))))

    def encode(self, observation: Any) -> int:
        return self.coding.encode(observation)

    def decode(self, s: int) -> Any:
        return self.coding.decode(s)

    @property
    def bounds(self) -> tuple[Sequence[float], Sequence[float]]:
        return self.coding.low, self.coding.high

    def rule(self, observation: Any) -> str:
        return f"a tuple of {len(self.sizes)} numbers, and no NaN" if self.is_tuple else "one number, and not NaN"


class Position(NamedTuple):
    state: Any
    s: int  # the row of its observation or, over tiles, its cell


class Seat(NamedTuple):
    """One player's place in a game."""

    player: int
    actions: tuple[int, ...]  # how many each player has


class Rules:
    """With a `seat`, a step takes and pays one entry for each player, and all else is as that player sees it."""

    def __init__(
        self,
        name: str,
        pinned: Pinned,
        params: Mapping[str, Any],
        numbering: Numbering,
        n_actions: int,
        seat: Seat | None = None,
    ) -> None:
        self.name, self.pinned, self.params, self.numbering, self.n_actions = name, pinned, params, numbering, n_actions
        self.seat, self.forms = seat, GAME_FORMS if seat else FORMS
        self._player = (seat.player,) if seat else ()
        self.observes, self.is_masked = "observe" in pinned.functions, "legal" in pinned.functions
        self.restarts = "restart" in pinned.functions
        self.is_hidden = self.observes or bool(numbering.coding)  # the row does not tell the state
        self._known: dict[Any, Position] = {}
        self.tables: dict[int | None, MDP] = {}  # by time limit. A sweep asks for each again and again

    @cached_property
    def digest(self) -> str:
        arrays = {name: np.asarray(value) for name, value in self.params.items()}
        values = [f"{name} {a.dtype} {a.shape} {hashlib.sha256(a.tobytes()).hexdigest()}" for name, a in arrays.items()]
        return digest(self.pinned.digest, repr((self.numbering.states, self.n_actions, *(self.seat or ()))), *values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and (self.name, self.digest) == (other.name, other.digest)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return Rules, (self.name, self.pinned, self.params, self.numbering, self.n_actions, self.seat)

    def changed(self, params: Mapping[str, Any], numbering: Numbering) -> "Rules":
        return Rules(self.name, self.pinned, params, numbering, self.n_actions, self.seat)

    @cached_property
    def p(self) -> Any:
        return params_class(tuple(self.params))(*self.params.values())

    def start(self, rng: Any, ended: Position | None = None) -> Position:
        """`ended` is where the run's last episode did, if it has had one."""
        call = self.starting_call(ended)
        return self._reached(self._call(*call, rng), None, *call)

    def starting_call(self, ended: Position | None) -> tuple[Any, ...]:
        return ("restart", ended.state) if ended and self.restarts else ("reset",)

    def move(self, at: Position, action: int | tuple[int, ...], rng: Any) -> tuple[Position, float, bool]:
        """A step that terminates may leave the range of the states. It then stays in its row."""
        call = "step", at.state, action
        answer = self._call(*call, rng)
        if not (isinstance(answer, tuple) and len(answer) == 3):
            raise self._refusal(call, f"returns {shown(answer)}, but must return (next state, reward, terminated)")
        state, reward, terminated = answer
        if not (isinstance(terminated, bool | np.bool_ | Integral) and terminated in (0, 1)):
            raise self._refusal(call, f"returns {shown(answer)}, whose last item, terminated, must be True or False")
        reward = self._own_reward(reward, call)
        return self._reached(state, at.s if terminated else None, *call), reward, bool(terminated)

    def _own_reward(self, paid: Any, call: tuple[Any, ...]) -> float:
        if self.seat:
            is_flat = isinstance(paid, tuple | list) or getattr(paid, "ndim", 0) == 1
            if not is_flat or len(paid) != len(self.seat.actions):
                wanted = f"a tuple with one for each of the {len(self.seat.actions)} players"
                raise self._refusal(call, f"gives the rewards {shown(paid)}, but must give {wanted}")
        for reward in paid if self.seat else [paid]:
            if not (isinstance(reward, _NUMBERS) and math.isfinite(reward)):
                raise self._refusal(call, f"gives the reward {shown(reward)}, but must give a finite number")
        return float(paid[self.seat.player] if self.seat else paid)

    def any_action(self, state: Any, rng: Any) -> int | tuple[int, ...]:
        """A legal one, at random; in a game, one for each player."""
        if not self.seat:
            return int(rng.choice(np.flatnonzero(self.mask(state))))
        masks = (self._mask(state, count, player) for player, count in enumerate(self.seat.actions))
        return tuple(int(rng.choice(np.flatnonzero(mask))) for mask in masks)

    def mask(self, state: Any) -> list[bool]:
        """Which actions are legal in a state in which the learner has to act."""
        return self._mask(state, self.n_actions, *self._player)

    def _mask(self, state: Any, n_actions: int, *player: int) -> list[bool]:
        if not self.is_masked:
            return [True] * n_actions
        calls: list[tuple[Any, ...]] = [("legal", state, *player, action) for action in range(n_actions)]
        row = [self._call(*call) for call in calls]
        for call, flag in zip(calls, row, strict=True):
            if not (isinstance(flag, _NUMBERS) and flag in (0, 1)):
                raise self._refusal(call, f"returns {shown(flag)}, but must return True or False")
        if not any(row):
            whose = f" for player {player[0]}" if player else ""
            raise InputError(f"{self.name}: the state {shown(state)} has no legal action{whose}: end the episode there")
        return list(map(bool, row))

    def observation(self, state: Any) -> Any:
        return self._call("observe", state, *self._player) if self.observes else state

    def _reached(self, state: Any, otherwise: int | None, *call: Any) -> Position:
        if known := self._remembered(state):
            return known
        if not is_state(state):
            raise self._refusal(
                call, f"gives the state {shown(state)}, but a state is a number or a plain tuple of numbers"
            )
        seen, numbering = self.observation(state), self.numbering
        if numbering.fits(seen) and (s := numbering.find(seen)) is not None:
            if self.is_hidden:
                return Position(state, s)
            return self._known.setdefault(state, Position(numbering.decode(s), s))
        if numbering.fits(seen) and otherwise is not None:
            return Position(state, otherwise)
        who = f" by player {self.seat.player}" if self.seat else ""
        observed = f", observed{who} as {shown(seen)}" if self.observes else ""
        raise self._refusal(
            call,
            f"gives the state {shown(state)}{observed}, but states={numbering.states} means {numbering.rule(seen)}",
        )

    def _remembered(self, state: Any) -> Position | None:
        try:
            return self._known.get(state)
        except TypeError:  # it holds a list or an array
            return None

    def _call(self, role: str, *arguments: Any) -> Any:
        try:
            return self.pinned.functions[role](*arguments, self.p)
        except Exception as error:
            frames = traceback.walk_tb(error.__traceback__)
            own = [(frame, line) for frame, line in frames if frame.f_globals.get("__name__") == COPY]
            where = f" at {place(own[-1][0].f_code.co_filename, own[-1][1])}" if own else ""
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            cause = re.sub(r"'?\b(_Replaying|Draws)\b'?( object)?", "rng", cause)
            if "read-only" in cause:
                cause += ". Parameters and globals cannot be changed: keep that in the state"
            elif "tuple indices must be integers or slices, not str" in cause:
                cause += ". Read a parameter as in p.cost"
            raise self._refusal((role, *arguments), f"fails{where}: {cause}") from error

    def _refusal(self, call: tuple[Any, ...], fault: str) -> InputError:
        return InputError(f"{self.name}: {self.spelled_call(*call)} {fault}")

    def spelled_call(self, role: str, *arguments: Any) -> str:
        given = zip(self.forms[role], arguments, strict=False)
        return f"{role}({', '.join(f'{name}={shown(value)}' for name, value in given if name != 'rng')})"


@lru_cache(maxsize=32)
def masks_of(rules: Rules) -> np.ndarray | None:
    """The mask of each row, unless hidden state may decide it. A state without one is an error once it is reached."""
    if rules.is_masked and rules.is_hidden:
        return None
    numbering = rules.numbering
    masks = np.full((numbering.count, rules.n_actions), not rules.is_masked)
    for s, values in enumerate(np.ndindex(numbering.sizes) if rules.is_masked else ()):
        with suppress(InputError):
            masks[s] = rules.mask(values if numbering.is_tuple else values[0])
    return seal(masks)


def is_state(value: Any) -> bool:
    items = value if type(value) is tuple else (value,)
    return bool(items) and all(isinstance(item, _NUMBERS) for item in items)


def shown(value: Any) -> str:
    """With NumPy's numbers as plain ones."""
    return repr(plain(value))
