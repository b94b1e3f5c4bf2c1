"""Several specs in one call, and the parameters that are given to them together."""

from collections import Counter
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from rlc import ir
from rlc.frontend import parameter_name
from rlc.project.specs import load
from rlc.support.diagnostics import InputError, suggest


def listed(algorithms: Any) -> list[Any]:
    several = list(algorithms) if isinstance(algorithms, Iterable) and not isinstance(algorithms, str) else [algorithms]
    if not several:
        raise InputError("name at least one algorithm")
    return several


def named_specs(algorithms: Any) -> dict[str, ir.Spec]:
    """Specs go by their names, and files of the same name by their paths."""
    loaded = [(source, load(source)) for source in listed(algorithms)]
    uses = Counter(spec.name for _, spec in loaded)
    specs: dict[str, ir.Spec] = {}
    for source, spec in loaded:
        name = str(source) if uses[spec.name] > 1 and isinstance(source, str | PathLike) else spec.name
        if name in specs:
            raise InputError(f"the algorithm {name} is given twice")
        specs[name] = spec
    return specs


def by_parameter(what: str, given: Mapping[str, Any] | None, specs: Mapping[str, ir.Spec]) -> dict[str, Any]:
    """By the names that the specs give them."""
    if not isinstance(given, Mapping | None):
        raise InputError(f"{what} must be a dict whose keys are the names of parameters")
    known = {name for spec in specs.values() for name in (*spec.defaults, *spec.inputs)}
    found = {}
    for spelling, value in (given or {}).items():
        name = parameter_name(str(spelling))
        if name not in known:
            owners = f"{next(iter(specs))} has no" if len(specs) == 1 else f"none of {', '.join(specs)} has a"
            if name.partition(".")[0] in specs:
                raise InputError(
                    f"{name}: a setting is for all algorithms, so give one its own in a copy (rlc new --from)"
                )
            others = f". One of the problem is env.{name}, and a new one needs a `param` line" if what == "grid" else ""
            raise InputError(f"{owners} parameter '{name}': {suggest(name, known)}{others}")
        if name in found:
            raise InputError(f"the parameter {name} is given twice, in two spellings")
        found[name] = value
    return found
