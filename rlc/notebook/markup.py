"""The pieces of a display. All text goes through `escaped`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from rlc.support.wording import cell_text

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS, MAX_TEXT = 20, 200
NO_MATHS = "tex2jax_ignore mathjax_ignore"  # the classes of HTML in which MathJax leaves a $ alone
Bundle = dict[str, str]  # by MIME type


def escaped(value: object) -> str:
    """Text that means nothing in HTML or Markdown, and is cut short if it is long."""
    text = cell_text(value)
    text = text if len(text) <= MAX_TEXT else text[:MAX_TEXT] + "…"
    return re.sub(r"""[<>&"'$\\`*_\[\]~@|]""", lambda sign: f"&#{ord(sign[0])};", text)


def page(title: str, *parts: str) -> Bundle:
    return {"text/html": f'<div class="{NO_MATHS}"><p><strong>{escaped(title)}</strong></p>{"".join(parts)}</div>'}


def note(*sentences: str) -> str:
    text = " ".join(map(escaped, filter(None, sentences)))
    return f"<p><small>{text}</small></p>" if text else ""


def settings(params: Mapping[str, object]) -> str:
    """A note with each parameter. An array has only its shape."""

    def text(value: object) -> str:
        shape = getattr(value, "shape", ())
        return f"array {shape}" if shape else f"{value:.12g}" if isinstance(value, float) else str(value)

    return note(", ".join(f"{name}={text(value)}" for name, value in params.items()))


def _row(tag: str, values: Iterable[object]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escaped(value)}</{tag}>' for value in values)}</tr>"


def table(titles: Sequence[str], rows: Iterable[Iterable[object]], count: int = 0) -> str:
    """The first rows. `count` is the number of all, if they may be many."""
    body = "".join(_row("td", row) for row in islice(rows, MAX_ROWS if count else None))
    head = f"<thead>{_row('th', titles)}</thead>" if titles else ""
    more = note(f"… and {count - MAX_ROWS:,} more rows") if count > MAX_ROWS else ""
    return f"<table>{head}<tbody>{body}</tbody></table>{more}"


def frame(data: "pd.DataFrame") -> str:
    titles = [title.replace("_", " ") for title in data]
    return table(titles, data.head(MAX_ROWS).itertuples(False), len(data)) if len(data) else ""
