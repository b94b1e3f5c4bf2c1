"""How messages spell the reader's options, from Python and on the command line."""

import shlex
from collections.abc import Iterable
from typing import Any

MOST_SHOWN = 12  # items of a list


def keyword(name: str, value: Any) -> str:
    """As in actions=[1, 2] (--actions 1,2)."""
    if isinstance(value, list) and len(value) > MOST_SHOWN:
        return f"{name}=[...] (--{name} ...)"
    typed = _typed(value)
    return f"{name}={value!r} (--{name}{'=' if typed.startswith('-') else ' '}{shlex.quote(typed)})"


def column_option(name: str, titles: Any) -> str:
    """As in columns={'action': ['c1', 'c2']} (--column action=c1,c2)."""
    columns = {name: titles}
    return f"columns={columns} (--column {shlex.quote(f'{name}={_typed(titles)}')})"


def listing(items: Iterable[Any]) -> str:
    shown = list(map(repr, items))
    return ", ".join(shown[:MOST_SHOWN]) + (", ..." if len(shown) > MOST_SHOWN else "")


def _typed(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
