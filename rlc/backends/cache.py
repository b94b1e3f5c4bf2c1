"""The per-user cache of modules that rlc compiles for itself.

Every path is named by its content, each function has one signature, and one process compiles at a time.
Whatever is read back is checked first, so a damaged file costs a compile and nothing more.
"""

import hashlib
import inspect
import os
import sys
import threading
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, lru_cache, partial
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType
from typing import Any

from rlc import ir
from rlc.backends.numba_settings import caching_beside_source, code_settings, require_compiler
from rlc.codegen import Program, Variant, generate
from rlc.project.runtime_files import Flavour, runtime_files
from rlc.support.caching import cache_folder, digest
from rlc.support.files import read_or_none, write_together
from rlc.support.locks import locked
from rlc.support.stack import with_stack_room

COMPILING = threading.RLock()
if hasattr(os, "register_at_fork"):  # a fork waits for a compile, whose locks no thread of the child would release
    os.register_at_fork(before=COMPILING.acquire, after_in_parent=COMPILING.release, after_in_child=COMPILING.release)


class _Sources(MetaPathFinder):
    """Imports cached modules from the text in hand. The files exist for Numba's cache and for tracebacks."""

    def __init__(self) -> None:
        self.files: dict[str, tuple[Path, str]] = {}

    def add(self, texts: Mapping[str, str]) -> None:
        paths = {cache_folder() / name: text for name, text in texts.items()}
        with locked(cache_folder() / "write.lock"):
            write_together({path: text for path, text in paths.items() if read_or_none(path) != text})
        for name, file in zip(texts, paths.items(), strict=True):
            self.files[name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")] = file

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name not in self.files:
            return None
        path, text = self.files[name]
        return spec_from_file_location(name, path, loader=_TextLoader(name, path, text))


class _TextLoader(SourceFileLoader):
    def __init__(self, name: str, path: Path, text: str) -> None:
        super().__init__(name, str(path))
        self._text = text

    def get_code(self, _name: str) -> CodeType:
        return compile(self._text, self.path, "exec")


_SOURCES = _Sources()
sys.meta_path.insert(0, _SOURCES)


def _imported(name: str) -> Any:
    if name in sys.modules:
        return import_module(name)
    with COMPILING, caching_beside_source():
        return import_module(name)


class Kernels:
    """A spec's program as a cached module, whose entry points compile on first use."""

    def __init__(self, program: Program, package: str, name: str) -> None:
        if f"{package}.{name}" not in sys.modules:
            _SOURCES.add({f"{package}/{name}.py": program.text})
        self.program = program
        self.module = _imported(f"{package}.{name}")
        self._stem = cache_folder() / package / name

    def arguments(self, name: str, available: Mapping[str, Any]) -> list[Any]:
        """What the function `name` takes, picked by key."""
        return [available[key] for key in self.program.signatures[name]]

    def bind(
        self, name: str, available: Mapping[str, Any], later: Mapping[str, Any] = {}, checks_types: bool = True
    ) -> Callable[..., Any]:
        """A compiled function that still takes its last arguments, of which `later` has examples.

        The types of all must never vary. A call is quicker if nothing checks that.
        """
        function, arguments = getattr(self.module, name), self.arguments(name, {**available, **later})
        if not function.overloads:
            with COMPILING:
                with_stack_room(self._compile, name, function, arguments)
        compiled = function if checks_types else function.get_overload(function.signatures[0])
        return partial(compiled, *arguments[: len(arguments) - len(later)])

    def _compile(self, name: str, function: Any, arguments: list[Any]) -> None:
        import numba

        if function.overloads:
            return
        signature = tuple(map(numba.typeof, arguments))
        if function.stats.cache_path is None:
            function.compile(signature)
        else:
            with locked(self._stem.with_suffix(".lock")):
                self._compile_sealed(name, function, signature)
        function.disable_compile()

    def _compile_sealed(self, name: str, function: Any, signature: tuple[Any, ...]) -> None:
        """Numba trusts its cache files, so let it see them only if they are as it wrote them."""

        def stored() -> list[Path]:
            return sorted(Path(function.stats.cache_path).glob(f"{self._stem.name}.{name}-*"))

        def checksum() -> str:
            return hashlib.sha256(b"".join(path.read_bytes() for path in stored())).hexdigest()

        def load(signature: tuple[Any, ...], context: Any) -> Any:
            """Numba's own first sets up the whole compiler and imports SciPy. Stored code needs only the allocator."""
            import_module("numba.core.runtime").rtsys.initialize(context)
            return function._cache._load_overload(signature, context)

        function._cache.load_overload = load
        seal = self._stem.with_suffix(f".{name}.seal")
        if read_or_none(seal) != checksum():
            for path in stored():
                path.unlink()
        with suppress(OSError), warnings.catch_warnings():  # on a full disk the function is compiled, though not saved
            warnings.filterwarnings("ignore", "Cannot cache")  # nor is a simulator that reads a very large array
            function.compile(signature)
            if function.stats.cache_misses:
                write_together({seal: checksum()})


@cache
def _package(flavour: Flavour) -> str:
    import numba

    require_compiler()
    files = {"__init__.py": "", **runtime_files(flavour)}
    package = f"rlc_{flavour}_{digest(numba.__version__, sys.version, code_settings(), *files.values())}"
    _SOURCES.add({f"{package}/{name}": text for name, text in files.items()})
    return package


def runtime_module(name: str, flavour: Flavour = "cpu") -> Any:
    """One of the runtime's modules, as the cached kernels see it."""
    with COMPILING:
        return _imported(f"{_package(flavour)}._runtime.{name}")


@cache
def runtime_kernels(name: str) -> Kernels:
    """The entry points of one of the runtime's own modules. Each takes its arguments by their names."""
    entries = {key: each.py_func for key, each in vars(runtime_module(name)).items() if hasattr(each, "py_func")}
    signatures = {key: tuple(inspect.signature(function).parameters) for key, function in entries.items()}
    return Kernels(Program("", (), (), signatures, {}, {}), f"{_package('cpu')}._runtime", name)


@lru_cache(maxsize=256)
def kernels(spec: ir.Spec, variant: Variant, flavour: Flavour = "cpu") -> Kernels:
    """Specs that differ only in comments, or in the numbers of their parameters, share one module."""
    program = generate(spec, variant)
    with COMPILING:
        return Kernels(program, _package(flavour), f"{variant.template}_{digest(program.text)}")
