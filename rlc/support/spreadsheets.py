"""Text that stays text in a spreadsheet."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from rlc.support.files import write_together
from rlc.support.outputs import check_apart, check_output
from rlc.support.paths import FilePath

if TYPE_CHECKING:
    import pandas as pd

# What a spreadsheet would take for a formula, a number or a date.
_NOT_PLAIN_TEXT = re.compile(r"\s*[=+\-@].*|[\t\r].*|[\d\s./:+\-]*\d[\d\s./:+\-eE%]*", re.DOTALL)


def as_text(value: float | str) -> float | str:
    return f"'{value}" if isinstance(value, str) and _NOT_PLAIN_TEXT.fullmatch(value) else value


def write_frames(frames: Mapping[FilePath, "pd.DataFrame"], inputs: Iterable[FilePath]) -> None:
    """As CSV files, none of which replaces one of the `inputs`."""
    check_apart({str(path): path for path in frames})
    write_together({check_output(path, inputs): _as_csv(frame) for path, frame in frames.items()})


def _as_csv(frame: "pd.DataFrame") -> bytes:
    safe = frame.apply(lambda column: column if column.dtype.kind in "biufM" else column.map(as_text))
    return safe.rename(columns=as_text).to_csv(index=False, lineterminator="\n").encode()
