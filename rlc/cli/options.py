"""Options that several commands share, and how their values are read."""

import json
import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from rlc.support.diagnostics import InputError

if TYPE_CHECKING:
    from rlc.mdp import Coding, Problem


def add_repeatable(parser: ArgumentParser, option: str, form: str, meaning: str) -> None:
    parser.add_argument(option, action="append", default=[], metavar=form, help=f"{meaning}; repeatable")


def add_environment(parser: ArgumentParser) -> None:
    kinds = "a built-in problem, a Gymnasium id, module:name, a text map or a table of outcomes"
    parser.add_argument("--env", required=True, metavar="ENV", help=kinds)
    add_repeatable(parser, "--env-option", "KEY=VALUE", "an option of the problem, or a parameter of a simulator")
    add_table_options(parser)
    parser.add_argument("--max-episode-steps", type=count, metavar="N", help="a time limit for each episode")


def environment(arguments: Namespace, states: "Coding | None" = None) -> "Problem":
    from rlc.mdp import resolve

    return resolve(arguments.env, **environment_options(arguments, states))


def environment_and_settings(arguments: Namespace) -> tuple["Problem", dict[str, Any]]:
    """The problem, made with each `--set env.NAME`, and the other settings."""
    from rlc.mdp import resolve
    from rlc.mdp.options import problem_settings

    params, of_problem = problem_settings(settings(arguments))
    given = environment_options(arguments, None)
    if twice := given.keys() & of_problem.keys():
        raise InputError(f"{min(twice)} is given twice, by --set and as an option of the problem")
    return resolve(arguments.env, **given, **of_problem), params


def environment_options(arguments: Namespace, states: "Coding | None") -> dict[str, Any]:
    options: dict[str, Any] = pairs("--env-option", arguments.env_option)
    flagged = table_options(arguments) | ({"states": states} if states else {})
    if arguments.max_episode_steps is not None:
        flagged["max_episode_steps"] = arguments.max_episode_steps
    if twice := flagged.keys() & options.keys():
        raise InputError(f"{min(twice)} is given twice, by its own flag and by --env-option")
    return options | flagged


def add_table_options(parser: ArgumentParser) -> None:
    meaning = "a table's own title for a column, such as action=choice, or None if it has no such column"
    add_repeatable(parser, "--column", "NAME=TITLE", meaning)
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook that has several tables")
    parser.add_argument("--labels", action="store_true", help="read a table's states and actions as names")


def table_options(arguments: Namespace) -> dict[str, Any]:
    """Those that were given, as keywords."""
    titles = pairs("--column", arguments.column)
    columns = {name: None if title in ("None", "none") else title for name, title in titles.items()}
    options = {"columns": columns, "sheet": arguments.sheet, "labels": arguments.labels}
    return {name: value for name, value in options.items() if value}


def add_settings(parser: ArgumentParser) -> None:
    meaning = "a parameter, as a number or a schedule such as 'epsilon=1/sqrt(state_visits)'"
    add_repeatable(parser, "--set", "NAME=VALUE", meaning)


def settings(arguments: Namespace) -> dict[str, float | str]:
    return named_values("--set", arguments.set)


def named_values(option: str, items: Iterable[str]) -> dict[str, float | str]:
    return {name: number_or_text(text) for name, text in pairs(option, items).items()}


def ranges(arguments: Namespace, example: str) -> dict[str, tuple[float, float]]:
    """The NAME=LOW:HIGH items of --range."""
    found = {}
    for name, text in pairs("--range", arguments.range).items():
        try:
            low, high = map(float, text.split(":"))
        except ValueError:
            raise InputError(f"--range takes two ends, as in {example}, not '{name}={text}'") from None
        found[name] = low, high
    return found


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="cpu", metavar="NAME", help="cpu, or cuda for an NVIDIA GPU; default: cpu")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the numbers as JSON")


def print_json(data: Any) -> None:
    """Print valid JSON. NumPy values become plain ones, and NaN and infinity become null."""
    print(json.dumps(_plain(data), indent=2, allow_nan=False))


def pairs(option: str, items: Iterable[str]) -> dict[str, str]:
    """The NAME=VALUE items of a repeatable option."""
    found: dict[str, str] = {}
    for item in items:
        name, _, value = (part.strip() for part in item.partition("="))
        if not name or not value:
            raise InputError(f"{option} takes NAME=VALUE, not '{item}'")
        if found.setdefault(name, value) != value:
            raise InputError(f"{option} gives {name} twice, as {found[name]} and as {value}")
    return found


def number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.strip()


def count(text: str) -> int:
    """A whole number, which may be written as 1e6 or 1_000_000."""
    if text.isdecimal():
        return int(text)
    number = number_or_text(text)
    if isinstance(number, str) or not number.is_integer():
        raise ArgumentTypeError(f"expected a whole number, such as 1000 or 1e6, not '{text}'")
    return int(number)


def _plain(data: Any) -> Any:
    if hasattr(data, "tolist"):
        data = data.tolist()
    if isinstance(data, Mapping):
        return {str(key): _plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(item) for item in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
