"""Finding and loading specs, and setting their parameters."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from numbers import Real
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

from rlc import ir
from rlc.frontend import MAX_CHARACTERS, check, parameter_name
from rlc.project.tiled import over_tiles
from rlc.support.diagnostics import InputError, suggest
from rlc.support.paths import FilePath, user_path

SpecSource = FilePath | ModuleType | ir.Spec
Params = Mapping[str, Any]  # numbers, the text of schedules, and the arrays or files of inputs
SUFFIX = ".rlc"
LOCAL_SPECS = Path("specs")


class OwnSpecWarning(UserWarning):
    """A file in ./specs has taken the place of a shipped spec. Naming it by its path gives no warning."""


def shipped_specs() -> dict[str, Path]:
    """The specs that come with rlc, by name."""
    return {path.stem: path for path in _specs_in(_shipped_folder())}


@cache
def _shipped_folder() -> Path:
    """A wheel has the specs inside the package, and a clone beside it."""
    package = Path(__file__).parents[1]
    return package / "specs" if (package / "specs").is_dir() else package.parent / "specs"


def _specs_in(folder: Path, prefix: str = "") -> list[Path]:
    try:
        names = [name for name in os.listdir(folder) if name.startswith(prefix) and name[0] != "."]  # noqa: PTH208
    except OSError:
        return []
    return [path for name in sorted(names) if name.lower().endswith(SUFFIX) and (path := folder / name).is_file()]


def _by_name(prefix: str = "") -> dict[str, Path]:
    return {path.stem: path for folder in (_shipped_folder(), LOCAL_SPECS) for path in _specs_in(folder, prefix)}


def tell_if_hiding(path: Path) -> None:
    """Say so when a name has led to the user's own file, in place of the shipped spec of that name."""
    shipped = _shipped_folder() / f"{path.stem}{SUFFIX}"
    if shipped != path and shipped.is_file() and not shipped.samefile(path):
        warnings.warn(f"{path.stem} is your own {path}, not the spec that comes with rlc", OwnSpecWarning, stacklevel=1)


def _locate(name: FilePath) -> Path:
    if isinstance(name, str) and (named := _by_name(name).get(name)):
        tell_if_hiding(named)
        return named
    path = user_path(name)
    if path.is_file():
        return path
    if path.is_dir():
        raise InputError(f"{path} is a folder, but one spec is needed")
    if len(path.parts) > 1 or path.suffix:
        raise InputError(f"there is no file {path}")
    if user_path(beside := f"{name}{SUFFIX}").is_file():
        raise InputError(f"there is no spec named '{name}' in ./specs: for the file here, write {beside}")
    raise InputError(f"there is no spec named '{name}': {suggest(str(name).lower(), _by_name())}")


def find_specs(places: Iterable[FilePath] = ()) -> list[Path]:
    """The spec files that files, folders and names stand for; with none given, those in ./specs."""
    found: list[Path] = []
    for place in list(places) or [LOCAL_SPECS]:
        if isinstance(place, ir.Spec):
            raise InputError(f"this needs a file: write the spec's `.source` to {LOCAL_SPECS / place.name}{SUFFIX}")
        is_folder = user_path(place).is_dir()
        if not is_folder and place is LOCAL_SPECS:
            raise InputError("there is no specs folder here: name a spec, or start one with `rlc new NAME`")
        paths = _specs_in(user_path(place)) if is_folder else [_locate(place)]
        if not paths:
            raise InputError(f"there is no {SUFFIX} file in {place}")
        found += paths
    return list({path.resolve(): path for path in found}.values())


def load(algorithm: SpecSource) -> ir.Spec:
    """Check a spec, given by name (from ./specs, or else shipped), by path, or as a module that `rlc build` wrote."""
    if isinstance(algorithm, ir.Spec):
        return algorithm
    if isinstance(algorithm, ModuleType):
        if not isinstance(source := getattr(algorithm, "SPEC", None), str):
            raise InputError(f"the module {algorithm.__name__} was not written by `rlc build`")
        return parse_spec(source, algorithm.__name__.rpartition(".")[2])
    if not isinstance(algorithm, str | PathLike):
        raise InputError(f"an algorithm is a name, a path or a built module, not {type(algorithm).__name__}")
    path = _locate(algorithm)
    try:
        with path.open(encoding="utf-8-sig") as file:
            source = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it with the UTF-8 encoding") from None
    return parse_spec(source, path.stem, str(path))


def parse_spec(source: str, name: str = "spec", path: str | None = None) -> ir.Spec:
    """Check a spec that is given as text."""
    return _checked(source, name, path or name + SUFFIX, (), ir.EDITION)


def stored_spec(source: str, name: str, path: str, edition: int) -> ir.Spec:
    """Check a spec as the edition of the language that it was saved in."""
    return _checked(source, name, path, (), edition)


@lru_cache(maxsize=256)
def _checked(
    source: str,
    name: str,
    path: str,
    settings: tuple[tuple[str, str], ...],
    edition: int,
    tiling: ir.Tiling | None = None,
) -> ir.Spec:
    spec = check(source, name, path, dict(settings), edition, tiling is not None)
    return over_tiles(spec, tiling) if tiling else spec


@dataclass(frozen=True)
class Configured:
    """A spec with its parameters set. Expressions are part of `spec`; numbers are passed at run time."""

    spec: ir.Spec
    numbers: dict[str, float]  # for each of `spec.parameters`
    inputs: Mapping[str, Any]  # those that are given: as they were, or as arrays once the problem is known

    @property
    def params(self) -> dict[str, float | str]:
        """Every parameter, in the form that `configure` takes."""
        return {name: self.numbers.get(name, default) for name, default in self.spec.defaults.items()}


def configure(algorithm: SpecSource, params: Params | None = None) -> Configured:
    spec = load(algorithm)
    if not isinstance(params, Mapping | None):
        raise InputError('params must be a dict, such as {"alpha": 0.5}')
    given = {parameter_name(str(name)): value for name, value in (params or {}).items()}
    if len(given) < len(params or {}):
        raise InputError(f"a parameter is given twice, in two spellings: {', '.join(params or ())}")
    arrays = {name: given.pop(name) for name in spec.inputs if name in given}
    scheduled = dict(spec.schedules)
    texts = {
        name: _as_text(name, value) for name, value in given.items() if isinstance(value, str) or name in scheduled
    }
    spec = _with_settings(spec, texts)
    # The course of a schedule is checked with the numbers that it will really have.
    changed = [name for name in given.keys() & spec.read_by_schedules if given[name] != spec.defaults[name]]
    _with_settings(spec, {name: _as_text(name, given[name]) for name in changed if name not in texts})
    if unknown := given.keys() - spec.defaults.keys():
        name = min(unknown)
        raise InputError(f"{spec.name} has no parameter '{name}': {suggest(name, [*spec.defaults, *spec.inputs])}")
    numbers = {}
    for parameter in spec.parameters:
        value = parameter.default if parameter.name in texts else given.get(parameter.name, parameter.default)
        if hasattr(value, "__len__"):
            raise InputError(
                f"{parameter.requirement}; for an array, declare `input {parameter.name}[s]` in the spec. "
                "Only rlc.train takes a number for each run; a sweep takes several in its grid"
            )
        if callable(value):
            raise InputError(
                f'{parameter.name} cannot be a function: give a schedule as text, as in "1 / (1 + episode)"'
            )
        if not parameter.allows(value):
            raise InputError(f"{parameter.requirement}, not {value}")
        numbers[parameter.name] = float(value)
    return Configured(spec, numbers, arrays)


def _with_settings(spec: ir.Spec, texts: Mapping[str, str]) -> ir.Spec:
    if not texts:
        return spec
    settings = tuple(sorted({**dict(spec.settings), **texts}.items()))
    return _checked(spec.source, spec.name, spec.path, settings, spec.edition, spec.tiling)


def with_tiling(spec: ir.Spec, tiling: ir.Tiling | None) -> ir.Spec:
    """The same spec over these tiles, or over plain states."""
    if tiling == spec.tiling:
        return spec
    return _checked(spec.source, spec.name, spec.path, spec.settings, spec.edition, tiling)


def reconfigure(configured: Configured, changes: Params) -> Configured:
    """The same spec with some parameters changed. It stays the same object unless a schedule comes or goes."""
    if not isinstance(changes, Mapping):
        raise InputError('params must be a dict, such as {"alpha": 0.5}')
    changed, scheduled = set(map(parameter_name, map(str, changes))), dict(configured.spec.schedules)
    kept = {name: value for name, value in configured.params.items() if name not in (*changed, *scheduled)}
    return configure(configured.spec, {**configured.inputs, **kept, **changes})


def _as_text(name: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if not isinstance(value, Real) or value != value:
        raise InputError(f"{name} must be a number or the text of an expression, not {value}")
    return repr(float(value))
