"""Which source reads what a user has given as a table."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from rlc.support.diagnostics import InputError
from rlc.support.paths import user_path
from rlc.support.tables import formats
from rlc.support.tables.cells import Cells
from rlc.support.tables.headers import Columns, Header, Schema
from rlc.support.tables.sources import Csv, Source, Typed

DELIMITERS = ",;\t|"

# `frames` is imported only where it is needed, as pandas is slow to load.


def open_source(data: Any, sheet: str | None, schema: Schema) -> Source:
    path = user_path(data) if isinstance(data, str | os.PathLike) else None
    if path and not path.is_file():
        raise InputError(f"there is no file {path}")
    if path and path.suffix.lower() in formats.WORKBOOK_SUFFIXES:
        from rlc.support.tables.frames import open_sheet

        return open_sheet(path, None if sheet is None else str(sheet), schema)
    if sheet is not None:
        raise InputError(f"sheet is for a workbook, which {path or 'a DataFrame'} is not")
    if path:
        return Typed(path) if path.suffix.lower() in formats.PARQUET_SUFFIXES else _open_text(path, schema)
    if not hasattr(data, "columns"):
        raise InputError(f"expected a CSV file, a Parquet file, a workbook or a DataFrame, not {type(data).__name__}")
    if hasattr(data, "iloc"):
        from rlc.support.tables.frames import Frame

        return Frame(data)
    return Typed(data)


def open_cells(source: Source, header: Header, columns: Columns, labelled: Collection[str]) -> Cells:
    if source.path is None and not isinstance(source, Typed):
        from rlc.support.tables.frame_cells import FrameCells

        if FrameCells.can_read(source, header, columns):
            return FrameCells(source, header, columns, labelled)
    return Cells(source, header, columns, labelled)


def _open_text(path: Path, schema: Schema) -> Source:
    """The delimiter is the one that shows the most columns of the header."""
    formats.refuse_foreign_format(path, schema.layout)
    lines = formats.first_lines(path)
    if lines and "\0" in lines[0]:  # DuckDB would take UTF-16 without a byte-order mark for UTF-8
        formats.require_utf8(path)
    splits = {delimiter: [line.replace('"', "").split(delimiter) for line in lines] for delimiter in DELIMITERS}
    widths = {delimiter: max(map(len, rows), default=1) for delimiter, rows in splits.items()}
    delimiter = max(splits, key=lambda delimiter: (schema.count_required(splits[delimiter]), widths[delimiter]))
    if not schema.is_mostly_in(splits[delimiter]) and schema.is_mostly_in([line.split() for line in lines]):
        from rlc.support.tables.frames import SpacedText

        return SpacedText(path, schema)
    return Csv(path, delimiter, widths[delimiter])
