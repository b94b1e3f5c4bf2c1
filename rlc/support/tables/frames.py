"""Sources whose cells are Python's: a pandas DataFrame, a sheet of a workbook, and text in spaced columns."""

import csv
import re
from collections.abc import Collection, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from python_calamine import CalamineError, CellError, load_workbook

from rlc.support.diagnostics import InputError, suggest
from rlc.support.tables.formats import HEADER_WITHIN, read_text
from rlc.support.tables.headers import Row, Schema
from rlc.support.tables.sources import Relation, Source

NATIVE_DTYPE = re.compile(r"u?int\d+|float(32|64)|bool(ean)?", re.IGNORECASE)


class Frame(Source):
    """A DataFrame. A named index counts as a column, and so do the keys of `pd.concat`."""

    def __init__(self, frame: pd.DataFrame, name: str = "the DataFrame", path: Path | None = None) -> None:
        super().__init__(name, path)
        if frame.index.nlevels > 1 and frame.index.names[0] is None:
            frame = frame.rename_axis(index=["index keys", *frame.index.names[1:]])
        named = [level for level, title in enumerate(frame.index.names) if title and title not in frame.columns]
        self._frame = frame.reset_index(named, allow_duplicates=True) if named else frame
        self._converted: dict[int, pd.Series] = {}

    def head(self) -> Sequence[Row]:
        return [[str(title) for title in self._frame.columns]]

    def relation(self, places: Collection[int]) -> Relation:
        columns = {}
        for place, (_, column) in enumerate(self._frame.reset_index(drop=True).items()):
            if place in places and place not in self._converted:
                self._converted[place] = _for_duckdb(column)
            columns[f"c{place}"] = self._converted[place] if place in places else _presence(column)
        return self.db.from_df(pd.DataFrame(columns, copy=False))

    def frame(self, places: Sequence[int]) -> pd.DataFrame:
        return super().frame(places) if self.header_is_a_record else self._frame.iloc[:, list(places)]

    def column(self, place: int) -> pd.Series:
        return self._frame.iloc[:, place]

    def filled(self) -> np.ndarray:
        """Which rows have any content."""
        filled = np.zeros(len(self._frame), bool)
        for _, column in self._frame.items():
            filled |= ~_presence(column).isna()
            if filled.all():
                break
        return filled

    def texts(self, place: int, record: int, length: int) -> list[str]:
        return [text.strip() for text in _texts(self._frame.iloc[record : record + length, place])]


class Rows(Frame):
    """Rows of cells, of which one is the header. `unit` is what the user calls a row."""

    header_is_a_record = True

    def __init__(self, rows: Sequence[Sequence[Any]], name: str, path: Path, unit: str) -> None:
        columns = dict(enumerate(zip_longest(*rows)))
        super().__init__(pd.DataFrame(columns, dtype=object), name, path)
        self._rows, self._unit = rows, unit

    def head(self) -> Sequence[Row]:
        return _head(self._rows)

    def locate(self, record: int) -> str:
        return f"{self._unit} {record + 1}"


class SpacedText(Rows):
    """Text with spaces between its columns. NumPy puts a # before the header."""

    def __init__(self, path: Path, schema: Schema) -> None:
        lines = [line.strip().removeprefix("# ") for line in read_text(path).splitlines()]
        try:
            rows = list(csv.reader(lines, delimiter=" ", skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"cannot read {path}: {error}") from None
        super().__init__(rows, str(path), path, "line")
        header = schema.find_header(self.name, self.head())
        for record, row in enumerate(rows):
            if record > header.row and len(row) not in (0, len(header.titles)):
                raise InputError(
                    f"{self.name}, {self.locate(record)}: it has {len(row)} cells, but the header has "
                    f"{len(header.titles)}; between spaces, write NA for an empty cell and quote one that holds a space"
                )


def read_sheets(path: Path, sheet: str | None = None) -> dict[str, list[list[Any]]]:
    """The cells of the sheet of this name, or else of every sheet."""
    try:
        with load_workbook(path) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise InputError(f"{path} has no sheet '{sheet}': {suggest(sheet, book.sheet_names)}")
            names = book.sheet_names if sheet is None else [sheet]
            opened = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
            return {each.name: each.to_python(skip_empty_area=False, preserve_errors=True) for each in opened}
    except (CalamineError, OSError) as error:
        raise InputError(f"cannot read {path} as a workbook ({error}): save it again as .xlsx or as CSV") from None


def open_sheet(path: Path, sheet: str | None, schema: Schema) -> Rows:
    """The sheet of this name, or else the only one that has such a table."""
    sheets = read_sheets(path, sheet)
    tables = [name for name, rows in sheets.items() if schema.is_mostly_in(_head(rows))]
    choices = tables or [name for name, rows in sheets.items() if rows]
    if not choices:
        raise InputError(f"{path} is empty" if sheet is None else f"{path}, sheet '{sheet}' is empty")
    if len(choices) > 1:
        required = ", ".join(map(schema.called, schema.required))
        fault = "has a table in each" if tables else f"has the columns {required} in none"
        raise InputError(
            f"{path} {fault} of the sheets {', '.join(map(repr, choices))}: choose one with sheet=NAME (--sheet NAME)"
        )
    return Rows(sheets[choices[0]], f"{path}, sheet '{choices[0]}'", path, "row")


def _head(rows: Sequence[Sequence[Any]]) -> list[Row]:
    return [[cell_text(cell) for cell in row] for row in rows[:HEADER_WITHIN]]


def _for_duckdb(column: pd.Series) -> pd.Series:
    """The column as plain numbers, or else as text."""
    if NATIVE_DTYPE.fullmatch(str(column.dtype)):
        return column
    if isinstance(column.dtype, pd.CategoricalDtype):
        if infer_dtype(column.cat.categories) == "string":
            return column
        texts = np.array([*map(cell_text, column.cat.categories), None], object)  # the code of a missing value is -1
        return pd.Series(texts[column.cat.codes], dtype=object)
    return column.astype(object) if infer_dtype(column) == "string" else pd.Series(_texts(column), dtype=object)


def _presence(column: pd.Series) -> pd.arrays.BooleanArray:
    """A stand-in for a column of any dtype, which is missing in the rows where that is empty."""
    empty = np.array(column.isna(), bool)
    if infer_dtype(column) == "string":
        empty |= column.isin([""]).to_numpy()
    return pd.arrays.BooleanArray(~empty, mask=empty)


def _texts(column: pd.Series) -> list[str]:
    return ["" if is_missing else cell_text(value) for value, is_missing in zip(column, column.isna(), strict=True)]


def cell_text(value: Any) -> str:
    """A cell with all its digits. A sequence is spelt as DuckDB spells a Parquet file's list."""
    if isinstance(value, np.ndarray):
        return cell_text(value.tolist())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(cell_text, value))}]"
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, float) and abs(value) < 1e15:  # a spreadsheet keeps no more digits
        return str(value).removesuffix(".0")
    return value.value if isinstance(value, CellError) else str(value)
