"""Numbering the observations of a finite Gymnasium space."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from rlc.mdp.continuous import HOW_TO_CODE, Coding, as_written
from rlc.support.diagnostics import InputError
from rlc.support.validators import MAX_PAIRS, whole

ARRAY_SPACES = (spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box)
Key = Callable[[Any], Any]  # gives an observation as nested tuples, which no later change to it can alter


class Numbering:
    """States count row-major. Each observation is checked once, and from then on only looked up."""

    coding = None

    def __init__(self, space: Space, owner: str) -> None:
        self._space, self._owner, self._axes = space, owner, _axes(space, owner)
        self._key, self._values = _key_of(space, as_bytes=True), _key_of(space, as_bytes=False)
        self._known: dict[Any, int] = {}
        self.count = math.prod(map(len, self._axes))
        self.encode = self.cell = self._encode_as_is if self._key is _as_is else self._encode

    def decode(self, state: int) -> Any:
        rest, values = whole("state", state, 0, self.count - 1), []
        for axis in reversed(self._axes):
            rest, place = divmod(rest, len(axis))
            values.append(axis[place])
        return _assemble(self._space, reversed(values))

    def _encode_as_is(self, observation: Any) -> int:
        try:
            return self._known[observation]
        except (KeyError, TypeError):
            return self._look_closely(observation)

    def _encode(self, observation: Any) -> int:
        try:
            return self._known[self._key(observation)]
        except (LookupError, TypeError, ValueError):
            return self._look_closely(observation)

    def _look_closely(self, observation: Any) -> int:
        try:
            values = tuple(_flatten(self._values(observation)))
            state = self._known[values] if values in self._known else self._work_out(values)
        except (LookupError, TypeError, ValueError):
            message = f"{self._owner} gave the observation {observation!r}, which is outside its space, {self._space}"
            raise InputError(message) from None
        with suppress(TypeError):  # a list or an array where a tuple or a number is usual, which cannot be a key
            self._known[self._key(observation)] = state
        return self._known.setdefault(values, state)

    def _work_out(self, values: tuple[int, ...]) -> int:
        state = 0
        for value, axis in zip(values, self._axes, strict=True):
            state = state * len(axis) + axis.index(value)
        return state


class RealNumbering:
    """The numbers of an observation, in the order of its space, are the dimensions of bins or tiles."""

    def __init__(self, space: Space, owner: str, coding: Coding) -> None:
        self._owner, self._values = owner, _key_of(space, as_bytes=False)
        self._is_plain = isinstance(space, spaces.Box) and len(space.shape) == 1
        bounds = [_real_bounds(leaf, owner, place) for place, leaf in _leaves(space, "")]
        low, high = (np.concatenate(each).tolist() for each in zip(*bounds, strict=True))
        self.coding = coding.within(low, high, owner)
        self.count, self.decode = self.coding.n_states, self.coding.decode

    def cell(self, observation: Any) -> int:
        try:
            return self.coding.cell(observation if self._is_plain else _numbers(self._values(observation)))
        except InputError as error:
            raise InputError(f"{self._owner}: {error}") from None
        except (LookupError, TypeError, ValueError):
            raise InputError(f"{self._owner} gave the observation {observation!r}, which is not of its space") from None

    def encode(self, observation: Any) -> int:
        return self.coding.tiling.bin_of(self.cell(observation))


def numbering_of(space: Space, owner: str, coding: Coding | None) -> Numbering | RealNumbering:
    return RealNumbering(space, owner, coding) if coding else Numbering(space, owner)


def numbers_of(space: Space, observation: Any) -> list[Any]:
    return _numbers(_key_of(space, as_bytes=False)(observation))


def _numbers(values: Any) -> list[Any]:
    return [x for part in values for x in _numbers(part)] if isinstance(values, tuple) else [values]


def _real_bounds(space: Space, owner: str, place: str) -> tuple[np.ndarray, np.ndarray]:
    """A whole number is in the middle of its share."""
    if not (isinstance(space, spaces.Box) and space.low.dtype.kind == "f"):
        low, high = _bounds(space, owner, place)
        return low.ravel() - 0.5, high.ravel() + 0.5
    return as_written(space.low.ravel()), as_written(space.high.ravel())


def _axes(space: Space, owner: str) -> list[range]:
    """The values of each of the space's components."""
    leaves = list(_leaves(space, ""))
    bounds = [_bounds(leaf, owner, place) for place, leaf in leaves]
    digits = [np.log10(high.astype(float) - low.astype(float) + 1).sum() for low, high in bounds]
    if sum(digits) > math.log10(MAX_PAIRS) + 1:  # roughly, as an image has too many to count
        place, leaf = leaves[np.argmax(digits)]
        raise InputError(
            f"{owner} has about 10^{sum(digits):,.0f} observations, which is past the limit of {MAX_PAIRS:,} "
            f"state-action pairs: narrow its {type(leaf).__name__}{place}, or wrap it so that it reports less"
        )
    return [range(int(a), int(b) + 1) for low, high in bounds for a, b in zip(low.flat, high.flat, strict=True)]


def _leaves(space: Space, path: str) -> Iterator[tuple[str, Space]]:
    """The spaces that hold no others, each with the words that say where it is."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for name, part in space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces):
            yield from _leaves(part, f"{path}[{name!r}]")
    else:
        yield path and f" at observation{path}", space


def _bounds(space: Space, owner: str, place: str) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest value of each component."""
    if isinstance(space, spaces.Discrete):
        return np.array([int(space.start)]), np.array([int(space.start) + int(space.n) - 1])
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start.astype(np.int64) + space.nvec.astype(np.int64) - 1
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape, np.int8), np.ones(space.shape, np.int8)
    if not isinstance(space, spaces.Box):
        raise InputError(
            f"{owner} has {type(space).__name__} observations{place}, but a table needs Discrete, MultiDiscrete, "
            "MultiBinary, a Box of integers, or a Tuple or Dict of them: wrap it so that it reports those"
        )
    if space.low.dtype.kind == "f":
        raise InputError(
            f"{owner} has Box observations of {space.dtype}{place}, but a table needs finitely many: {HOW_TO_CODE}. "
            "If they are whole numbers, give the Box an integer dtype"
        )
    if not space.is_bounded():
        raise InputError(f"{owner} has unbounded Box observations{place}: give the Box a finite low and high")
    return space.low, space.high


def _key_of(space: Space, as_bytes: bool) -> Key:
    """Bytes are quicker than values, but stand for an array only if it has the dtype of its space."""
    if isinstance(space, spaces.Dict):
        return partial(_dict_key, [(name, _key_of(part, as_bytes)) for name, part in space.spaces.items()])
    if isinstance(space, spaces.Tuple):
        keys = [_key_of(part, as_bytes) for part in space.spaces]
        return _as_is if all(key is _as_is for key in keys) else partial(_tuple_key, keys)
    if isinstance(space, ARRAY_SPACES):
        return partial(_array_key, math.prod(space.shape), space.dtype if as_bytes else None)
    return _as_is


def _as_is(observation: Any) -> Any:
    return observation


def _array_key(size: int, dtype: np.dtype | None, observation: Any) -> bytes | tuple[Any, ...]:
    if type(observation) is np.ndarray and observation.dtype is dtype:
        return observation.tobytes()
    values = np.asarray(observation).ravel().tolist()
    if len(values) != size:
        raise ValueError
    return tuple(values)


def _tuple_key(keys: list[Key], observation: Any) -> tuple[Any, ...]:
    return tuple([key(part) for key, part in zip(keys, observation, strict=True)])


def _dict_key(keys: list[tuple[Any, Key]], observation: Any) -> tuple[Any, ...]:
    if len(observation) != len(keys):
        raise ValueError
    return tuple([key(observation[name]) for name, key in keys])


def _flatten(observation: Any) -> Iterator[int]:
    if isinstance(observation, np.ndarray | np.generic):
        observation = observation.ravel().tolist()
    if isinstance(observation, tuple | list):
        for part in observation:
            yield from _flatten(part)
    elif isinstance(observation, int) or (isinstance(observation, float) and observation.is_integer()):
        yield int(observation)
    else:
        raise ValueError


def _assemble(space: Space, values: Iterator[int]) -> Any:
    if isinstance(space, spaces.Dict):
        return {name: _assemble(part, values) for name, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_assemble(part, values) for part in space.spaces)
    if isinstance(space, ARRAY_SPACES):
        return np.array([next(values) for _ in range(math.prod(space.shape))], space.dtype).reshape(space.shape)
    return next(values)
