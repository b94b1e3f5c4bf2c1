"""All that an environment can reach: its attributes, its classes, and what their code names."""

import dis
import gc
import inspect
import sys
from argparse import Namespace
from collections import ChainMap, UserDict, UserList, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from importlib.util import find_spec, resolve_name
from itertools import pairwise
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

Members = Iterator[tuple[str, Any]]
Import = tuple[str, tuple[str, ...]]  # a module, and the names that are taken from it
ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, np.bool_, np.int64, np.float64})
_PLAIN = ATOMS | {tuple, list, dict, set, frozenset}
_PLAIN_DEPTH = 6
_HOLD_DATA = ("gymnasium", "pettingzoo", "scipy", "networkx")
_RECORDS = (SimpleNamespace, Namespace, UserDict, UserList, ChainMap)
_WRAPPED = (  # the attributes that hold the code inside each kind of wrapper
    (partial, ("func", "args", "keywords")),
    (property, ("fget", "fset")),
    (cached_property, ("func",)),
    ((MethodType, BuiltinFunctionType), ("__self__", "__func__")),
    ((staticmethod, classmethod), ("__func__",)),
)
_READING = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")
_LOGGING_METHODS = ("append", "extend")


class Recipe:
    """One of rlc's own factories of environments."""

    def ingredients(self) -> Any:
        """The user's code and data from which it makes one."""
        raise NotImplementedError


class Reach:
    """Follows the user's own code. Installed packages are libraries, apart from those of the `classes`."""

    def __init__(self, classes: Iterable[type] = ()) -> None:
        self._packages = {package_of(cls) for cls in classes} - {"gymnasium", "pettingzoo", *sys.stdlib_module_names}

    def is_own(self, value: Any) -> bool:
        package = package_of(value)
        return package in self._packages or not _is_library(package)

    def is_own_code(self, value: Any) -> bool:
        return isinstance(value, FunctionType | type | ModuleType) and self.is_own(value)

    def walk(self, root: Any) -> Members:
        """Each object once, with the name that it was reached by, in the same order in every process."""
        seen, waiting = {id(root): root}, deque([("", root)])
        while waiting:
            name, value = waiting.popleft()
            yield name, value
            if _is_plain(value):
                continue
            for label, member in self.members(value):
                if type(member) not in ATOMS and id(member) not in seen:
                    seen[id(member)] = member
                    waiting.append((label if label.isidentifier() else name, member))

    def members(self, value: Any) -> Members:
        """What `value` refers to directly."""
        if isinstance(value, FunctionType):
            yield from _captured(value)
            if self.is_own(value):
                yield from self._named_by(value)
        elif isinstance(value, type | ModuleType):
            if self.is_own(value):
                yield from _definitions(value)
        elif isinstance(value, Recipe):
            yield "", value.ingredients()
        else:
            yield from (("", item) for item in _contents(value))
            if callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
                yield "", value.__wrapped__
            yield from self._held_by(value)

    def _held_by(self, value: Any) -> Members:
        """Of most libraries' objects, only generators and what is the user's own: the rest is clocks and addresses."""
        if self.is_own(value) or package_of(value) in _HOLD_DATA or isinstance(value, _RECORDS):
            yield "", type(value)
            yield from sorted(attributes(value).items())
        elif package_of(value) not in sys.stdlib_module_names:
            for name, member in sorted(attributes(value).items()):
                if self.is_own(member) or f"{module_of(member)}.".startswith(("random.", "numpy.random.")):
                    yield name, member

    def _named_by(self, function: FunctionType) -> Members:
        names, imports = _names(function.__code__)
        scope = function.__globals__
        found = deque((name, scope[name]) for name in names if name in scope and not name.startswith("__"))
        for name, taken in imports:
            found += ((module.__name__, module) for module in _imported(name, taken, scope.get("__package__")))
        opened = set()
        while found:
            name, value = found.popleft()
            if not isinstance(value, ModuleType):
                yield name, value
            elif value not in opened:
                opened.add(value)
                used = [(f"{name}.{entry}", vars(value)[entry]) for entry in names if entry in vars(value)]
                if not self.is_own(value):  # a library's own data, such as `sys.argv`, is no part of an environment
                    used = [(entry, held) for entry, held in used if callable(held) or isinstance(held, ModuleType)]
                found += used
                if not (used and self.is_own(value)):
                    yield name, value


def package_of(value: Any) -> str:
    return module_of(value).partition(".")[0]


def module_of(value: Any) -> str:
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, FunctionType):
        return str(value.__globals__.get("__name__"))
    named = isinstance(value, type) or inspect.isbuiltin(value) or type(value).__name__.startswith("cython_function")
    return str(getattr(value if named else type(value), "__module__", None) or "builtins")


def attributes(value: Any) -> dict[str, Any]:
    found = {str(name): member for name, member in getattr(value, "__dict__", {}).items()}
    for cls in type(value).__mro__:
        if "__slots__" in vars(cls):
            slots = [name for name, member in vars(cls).items() if inspect.ismemberdescriptor(member)]
            found |= {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return found


@lru_cache(maxsize=4096)
def is_installed(file: str | Path) -> bool:
    """Whether a file belongs to Python, to an installed package or to rlc."""
    path, homes = Path(file), (Path(inspect.__file__).parent, Path(__file__).parents[2])
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or any(map(path.is_relative_to, homes))


def _is_library(package: str) -> bool:
    if package in ("__main__", "__mp_main__"):
        return False
    module = sys.modules.get(package)
    place = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)
    if place is None:
        return package in sys.stdlib_module_names
    return is_installed(place)


def _imported(name: str, taken: tuple[str, ...], package: str | None) -> list[ModuleType]:
    """The modules of an import inside a function. The user's own are imported now, if the function has not run yet."""
    try:
        name = resolve_name(name, package)
        top = name.partition(".")[0]
        found = find_spec(top)
        if found and not (top in sys.stdlib_module_names or is_installed(found.origin or "")):
            __import__(name, fromlist=taken)
        return [sys.modules[module] for module in dict.fromkeys((name, top))] if name in sys.modules else []
    except Exception:  # the function will say so itself, if it is ever called
        return []


def _is_plain(value: Any) -> bool:
    """Whether it holds only numbers and text. This looks through a large table far faster than a walk."""
    level = [value]
    for _ in range(_PLAIN_DEPTH):
        if not _PLAIN.issuperset(map(type, level)):
            return False
        level = gc.get_referents(*{id(item): item for item in level if type(item) not in ATOMS}.values())
    return not level


def _contents(value: Any) -> Iterable[Any]:
    if isinstance(value, dict | MappingProxyType):
        return [item for key in sorted(value, key=_order) for item in (key, value[key])]
    if isinstance(value, set | frozenset):
        return sorted(value, key=_order)
    if isinstance(value, list | tuple | deque):
        return value
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        return [value.tolist()]
    return [getattr(value, name, None) for kind, names in _WRAPPED if isinstance(value, kind) for name in names]


def _order(item: Any) -> str:
    """Sorts the members of a set alike in every process, as their hashes and addresses do not."""
    if type(item) in ATOMS or isinstance(item, np.generic):
        return repr(item)
    if isinstance(item, tuple | frozenset):
        return repr(list(map(_order, item)) if isinstance(item, tuple) else sorted(map(_order, item)))
    simple = [pair for pair in sorted(attributes(item).items()) if type(pair[1]) in ATOMS]
    return repr((getattr(item, "__qualname__", type(item).__qualname__), simple))


def _captured(function: FunctionType) -> Members:
    used = _names(function.__code__)[0]
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a cell that is still empty
            if name in used:
                yield name, cell.cell_contents
    yield "", (function.__defaults__, function.__kwdefaults__, vars(function))


def _definitions(owner: type | ModuleType) -> Members:
    if isinstance(owner, type):
        yield "", owner.__bases__
    for name, member in sorted(vars(owner).items()):
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_")):
            yield name, member


@lru_cache(maxsize=4096)
def _names(code: CodeType) -> tuple[tuple[str, ...], tuple[Import, ...]]:
    """The names that code reads, and the modules that it imports. A list that it only adds to is a log, not read."""
    names: list[str] = []
    imports: list[Import] = []
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for number, (step, following) in enumerate(pairwise(steps)):
        if step.opname == "IMPORT_NAME":
            level, taken = steps[number - 2].argval, steps[number - 1].argval
            imports.append(("." * level + step.argval, taken or ()))
        elif isinstance(step.argval, CodeType):
            inner_names, inner_imports = _names(step.argval)
            names += inner_names
            imports += inner_imports
        elif step.opname in _READING and following.argval not in _LOGGING_METHODS:
            names.append(step.argval)
    return tuple(dict.fromkeys(names)), tuple(imports)
