"""Text that stays text in a spreadsheet."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from rlc.support.diagnostics import InputError
from rlc.support.files import write_together
from rlc.support.outputs import check_apart, check_output
from rlc.support.paths import FilePath

if TYPE_CHECKING:
    import pandas as pd

# What a spreadsheet would take for a formula, a number or a date.
_NOT_PLAIN_TEXT = re.compile(r"\s*[=+\-@].*|[\t\r].*|[\d\s./:+\-]*\d[\d\s./:+\-eE%]*", re.DOTALL)


def as_text(value: float | str) -> float | str:
    return f"'{value}" if isinstance(value, str) and _NOT_PLAIN_TEXT.fullmatch(value) else value


def check_frame_path(path: FilePath, inputs: Iterable[FilePath]) -> Path:
    if (target := check_output(path, inputs)).suffix.lower() not in (".csv", ".txt"):
        raise InputError(f"{path} would be a CSV file, so its name must end in .csv")
    return target


def write_frames(frames: Mapping[FilePath, "pd.DataFrame"], inputs: Iterable[FilePath]) -> None:
    """As CSV files, none of which replaces one of the `inputs`."""
    check_apart({str(path): path for path in frames})
    write_together({check_frame_path(path, inputs): _as_csv(frame) for path, frame in frames.items()})


def _as_csv(frame: "pd.DataFrame") -> bytes:
    safe = frame.apply(lambda column: column if column.dtype.kind in "biufM" else column.map(as_text))
    return safe.rename(columns=as_text).to_csv(index=False, lineterminator="\n").encode()
