"""A seed for every source of chance that an environment may use, which leaves the caller's own as they were."""

import random
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial, singledispatch
from typing import Any, Self

import numpy as np

from rlc.mdp.live.reach import Reach, package_of

_LOCK = threading.RLock()  # all threads share the global generators
_ENTROPY = threading.local()  # `source` is set on a thread while it is inside a Chance
_SYSTEM = random.SystemRandom()
# Libraries that draw only from the generators that are seeded here, and those that consult the outside world.
_UNDERSTOOD = {"gymnasium", "networkx", "numba", "numpy", "pandas", "pettingzoo", "rlc", "scipy"}
_UNDERSTOOD |= sys.stdlib_module_names
_WORLDLY = {"asyncio", "concurrent", "ctypes", "datetime", "http", "multiprocessing", "nt", "os", "posix", "secrets"}
_WORLDLY |= {"socket", "subprocess", "threading", "time", "urllib", "uuid"}


@dataclass(frozen=True, eq=False)
class Source:
    """A generator of any kind."""

    name: str
    generator: Any
    get_state: Callable[[], Any]
    set_state: Callable[[Any], None]
    seeded_state: Callable[[int], Any]


class Chance:
    """Inside `with`, the `sources` and each generator that is made without a seed follow from `seed`.

    It may be entered again and again, and goes on where it left off.
    """

    def __init__(self, seed: int | str, sources: Iterable[Source] = ()) -> None:
        self._entropy, seeds = random.Random(f"entropy {seed}"), random.Random(f"sources {seed}")
        distinct: dict[int, Source] = {}
        for source in (*_GLOBAL_SOURCES, *sources):
            distinct.setdefault(id(source.generator), source)
        self.sources = list(distinct.values())
        self._states = [source.seeded_state(seeds.getrandbits(128)) for source in self.sources]

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(_LOCK)
            for owner, name, value in ((_ENTROPY, "source", self._entropy), *_PATCHES):
                if name in vars(owner):
                    stack.callback(setattr, owner, name, vars(owner)[name])
                else:
                    stack.callback(delattr, owner, name)
                setattr(owner, name, value)
            self._swap()
            stack.callback(self._swap)
            self._undo = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def position(self) -> list[Any]:
        """Outside `with`, this differs once anything has been drawn."""
        return [comparable(state) for state in (self._entropy.getstate(), *self._states)]

    def _swap(self) -> None:
        others = [source.get_state() for source in self.sources]
        for source, state in zip(self.sources, self._states, strict=True):
            source.set_state(state)
        self._states = others


def sources_in(reach: Reach, root: Any) -> list[Source]:
    """Every generator that `root` can reach."""
    from gymnasium import Env, Space

    sources, packages = [], set()
    for name, value in reach.walk(root):
        if isinstance(value, Env | Space):
            getattr(value, "np_random", None)  # makes the generator now, so that the walk finds it
        elif source := as_source(value, name):
            sources.append(source)
        packages.add(package_of(value))
    return sources + _numba_sources() if "numba" in packages else sources


def beyond_seeding(reach: Reach, root: Any) -> list[str]:
    """The libraries that `root` uses and that may hold chance which no seed fixes."""
    found = set()
    for _, value in reach.walk(root):
        package = package_of(value)
        if value is random.SystemRandom or isinstance(value, random.SystemRandom):
            found.add("random.SystemRandom")
        elif value is _python_seed:
            found.add("random.seed")
        elif package in _WORLDLY or not (package in _UNDERSTOOD or reach.is_own(value)):
            found.add("os" if package in ("posix", "nt") else package)
    return sorted(found)


def global_reduction(value: Any) -> Any:
    """Pickles a global generator, which `from random import choice` holds, as that of the process that loads it."""
    return next(((_global_generator, (name,)) for name, generator in _GLOBAL.items() if generator is value), None)


def _global_generator(name: str) -> Any:
    return _GLOBAL[name]


def comparable(state: Any) -> Any:
    if isinstance(state, dict):
        return {name: comparable(part) for name, part in state.items()}
    return state.tobytes() if isinstance(state, np.ndarray) else state


@singledispatch
def as_source(value: Any, name: str) -> Source | None:
    if isinstance(value, np.random.Generator):
        value = value.bit_generator
    if isinstance(value, np.random.BitGenerator):
        get_state, set_state = partial(getattr, value, "state"), partial(setattr, value, "state")
        return Source(name, value, get_state, set_state, lambda seed: type(value)(seed).state)
    if isinstance(value, np.random.RandomState):
        return Source(name, value, partial(value.get_state, legacy=False), value.set_state, partial(_legacy, value))
    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        return Source(name, value, value.getstate, value.setstate, lambda seed: random.Random(seed).getstate())
    return None


def _legacy(generator: np.random.RandomState, seed: int) -> Any:
    kind = getattr(np.random, generator.get_state(legacy=False)["bit_generator"])
    return np.random.RandomState(kind(seed)).get_state(legacy=False)


def _numba_sources() -> list[Source]:
    """Compiled code has a `random` and an `np.random` of its own on each thread."""
    from numba import _helperlib as numba

    def seeded(seed: int) -> Any:
        *words, position = random.Random(seed).getstate()[1]
        return position, words

    states = {"random in Numba": numba.rnd_get_py_state_ptr, "np.random in Numba": numba.rnd_get_np_state_ptr}
    return [
        Source(name, find, partial(numba.rnd_get_state, find()), partial(numba.rnd_set_state, find()), seeded)
        for name, find in states.items()
    ]


def _numpy_entropy(bits: int) -> int:
    return getattr(_ENTROPY, "source", _SYSTEM).getrandbits(bits)


def _only_inside(method: str) -> Callable[..., Any]:
    inside, outside = getattr(_GLOBAL["random"], method), getattr(_SYSTEM, method)
    return lambda *arguments: (inside if hasattr(_ENTROPY, "source") else outside)(*arguments)


def _seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
    source = getattr(_ENTROPY, "source", None)
    _python_seed(generator, source.getrandbits(128) if a is None and source else a, version)


_python_seed = random.Random.seed
_GLOBAL = {"random": random.seed.__self__, "np.random": np.random.rand.__self__}  # type: ignore[attr-defined]
_GLOBAL_SOURCES = [source for name, generator in _GLOBAL.items() if (source := as_source(generator, name))]
_PATCHES = (
    # Where a generator that is given no seed gets one. `secrets` is left alone.
    (np.random.bit_generator, "randbits", _numpy_entropy),
    (random.Random, "seed", _seed),
    (random, "seed", partial(_seed, _GLOBAL["random"])),
    # Dask's own threads call `random.sample` and the like, which would take numbers out of a run's sequence.
    *((_GLOBAL["random"], method, _only_inside(method)) for method in ("random", "getrandbits")),
)
