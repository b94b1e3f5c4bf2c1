"""Options of a problem, which may arrive as text from a command line or a settings file."""

import ast
import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from rlc.mdp.continuous import HOW_TO_CODE, Bins, Coding, Tiles
from rlc.support.diagnostics import InputError, suggest
from rlc.support.validators import whole

PROBLEM_PREFIX = "env."

FLAGS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_NO_CODING = f"to code observations of real numbers, {HOW_TO_CODE}"


@dataclass(frozen=True)
class Handling:
    """The options of an environment that are for rlc, and not for whatever makes it."""

    action_mask: bool | None = None  # None honours any mask but Taxi's
    layout_seed: int | None = None
    states: Coding | None = field(default=None, repr=False)  # saved experiments hold a hash of the repr

    @classmethod
    def taken_from(cls, options: dict[str, Any], maker: Any, states: Coding | None = None) -> "Handling":
        """Remove them from `options`, unless `maker` has a parameter of that name."""
        names = options.keys() & {"action_mask", "layout_seed"}
        if names and callable(maker):
            names -= inspect.signature(maker).parameters.keys()
        given = {name: options.pop(name) for name in names}
        seed = read_option("layout_seed", given.get("layout_seed"))
        action_mask = read_flag("action_mask", given.get("action_mask"))
        return cls(action_mask, None if seed is None else whole("layout_seed", seed), states)


def take_coding(options: dict[str, Any]) -> Coding | None:
    """Remove the option `states` if it is bins or tiles. Any other is the problem's own."""
    if (states := options.get("states")) is Bins or states is Tiles:
        raise InputError(f"states needs the number along each dimension: write rlc.{states.__name__}(counts=8)")
    return options.pop("states") if isinstance(states, Coding) else None


def refuse_options(options: Mapping[str, Any], name: str = "the environment") -> None:
    if options:
        raise InputError(f"{name} is already made, so it cannot take the options {', '.join(options)}")


def read_flag(name: str, value: Any) -> bool | None:
    word = str(value).strip().lower()
    if value is not None and word not in FLAGS:
        raise InputError(f"the option {name} must be true or false, not {value!r}")
    return FLAGS.get(word)


def options_taken(function: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that `function` has a parameter for."""
    takes_any = any(p.kind is p.VAR_KEYWORD for p in inspect.signature(function).parameters.values())
    return {name: value for name, value in options.items() if takes_any or name in _named(function)}


def _named(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(function).parameters
    return {name: p for name, p in parameters.items() if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def read_options(function: Callable[..., Any], options: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """Check option names against `function`, and turn text into the value that it spells."""
    named, taken = _named(function), options_taken(function, options)
    for name in options:
        if name not in taken:
            hint = _NO_CODING if name == "states" else suggest(name, [*named, "max_episode_steps"])
            raise InputError(f"{owner} has no option '{name}': {hint}")
    return {name: read_option(name, value, named.get(name)) for name, value in options.items()}


def read_option(name: str, value: Any, parameter: inspect.Parameter | None = None) -> Any:
    if not isinstance(value, str):
        return value
    default, annotation = (parameter.default, parameter.annotation) if parameter else (None, None)
    word = value.strip().lower()
    if isinstance(default, bool) or annotation in (bool, "bool"):
        return read_flag(name, value)
    if word == "none":
        return value if isinstance(default, str) and value != "None" else None
    if isinstance(default, str) or annotation in (str, "str"):
        return value
    if word in FLAGS and not word.isdigit():
        return FLAGS[word]
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(value.strip())
    with suppress(ValueError, ZeroDivisionError):
        return float(Fraction(word))  # such as 2/3
    return value


def problem_settings(settings: Any) -> tuple[Any, dict[str, Any]]:
    """The settings of the learner, and those of the problem, whose names start with "env."."""
    if not isinstance(settings, Mapping):
        return settings, {}
    own = {name: value for name, value in settings.items() if not str(name).startswith(PROBLEM_PREFIX)}
    return own, {name.removeprefix(PROBLEM_PREFIX): value for name, value in settings.items() if name not in own}
