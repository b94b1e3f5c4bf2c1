"""A source's data rows as arrays, through DuckDB. Nothing here judges a cell's value.

One pass reads each wanted column: as numbers, or as codes if its first rows hold labels. That guess changes only
the speed. A column is read again only after a wrong guess, for decimal commas, and for errors.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from rlc.support.diagnostics import InputError
from rlc.support.tables.formats import HEADER_WITHIN
from rlc.support.tables.headers import Columns, Header
from rlc.support.tables.labels import Coded, with_natural_type
from rlc.support.tables.sources import Relation, Source, as_text
from rlc.support.validators import first

if TYPE_CHECKING:
    import pandas as pd

NOT_PLAIN = -2  # in a column of indices or flags, a cell whose text must be looked at
GAP = 1 - 2**31  # in a column of indices, an empty cell
NUMERIC_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*|BOOLEAN")
PARSED_TYPES = {"number": "DOUBLE", "score": "DOUBLE", "probability": "DOUBLE", "flag": "BOOLEAN"}
# 1.0 is the same label as 1, as far as a float holds every digit.
WHOLE_FLOAT = r"^(-?\d{1,15})\.0$"
TIDY_LABEL = rf"regexp_replace(nfc_normalize(trim(text)), '{WHOLE_FLOAT}', '\1')"
# DuckDB would read the label 1_2 as 12.
LABEL_AS_NUMBER = "CASE WHEN NOT contains(text, '_') THEN try_cast(text AS DOUBLE) END"
EMPTY, FILLED, TOO_LONG, OPEN_QUOTE = range(4)

Arrays = dict[str, np.ndarray]


class Cells:
    """`values` has the columns that were read as numbers. Rows with no content are left out of everything."""

    numbers_may_be_text = True

    def __init__(self, source: Source, header: Header, columns: Columns, labelled: Collection[str]) -> None:
        self._source, self._places, self._width = source, header.places, len(header.titles)
        self._kinds = {name: columns[name].kind for name in header.places}
        self._skipped = header.row + 1 if source.header_is_a_record else 0
        self._read(labelled)

    def _read(self, labelled: Collection[str]) -> None:
        self._labelled = [
            name
            for name, kind in self._kinds.items()
            if kind == "label" or (kind == "index" and (name in labelled or self._starts_with_labels(name)))
        ]
        arrays, unread = self._scan()
        start = self._skipped - unread
        fill = np.asarray(arrays.pop("_fill"))[start:]
        self.length = int(np.count_nonzero(fill))
        self._records = filled_rows(fill, self._skipped)
        rows = filled_rows(fill, start)
        self.values = {name: _without_nulls(array)[rows] for name, array in arrays.items()}
        self._coded = {self._places[name]: self._encode(name, rows) for name in self._labelled}
        self._source.db.execute("DROP TABLE IF EXISTS loaded")
        self._check_rows(fill)

    def coded(self, place: int) -> Coded:
        """Any column, wanted or not, by its distinct texts."""
        if place not in self._coded:
            self._source.read([place], lambda rows: self._load(rows.project(f"c{place}")))
            self._coded[place] = self._encode(f"c{place}", self._records)
            self._source.db.execute("DROP TABLE loaded")
        return self._coded[place]

    def evaluate(self, place: int, expressions: Mapping[str, str]) -> Arrays:
        """SQL expressions of `text`, which is a column's trimmed cell, for each data row."""
        selected = ", ".join(f"{expression} AS {name}" for name, expression in expressions.items())
        arrays = self._source.read([place], lambda rows: as_text(rows, place).project(selected).fetchnumpy())
        return {name: _without_nulls(array)[self._records] for name, array in arrays.items()}

    def texts(self, place: int, row: int, length: int) -> list[str]:
        """Some cells of a column, from the data row of index `row` on."""
        return self._source.texts(place, self._record(row), length)

    def frame(self, places: Sequence[int]) -> "pd.DataFrame":
        """Some columns of the data rows, with the source's types, or with those that its texts suggest."""
        frame = self._source.frame(places).iloc[self._records].reset_index(drop=True)
        if self._source.header_is_a_record:
            for title in frame:
                codes, texts = frame[title].astype(object).fillna("").factorize()
                frame[title] = with_natural_type([text.strip() for text in texts])[codes]
        return frame

    def error(self, row: int, message: str) -> InputError:
        """An error that names the data row of index `row` by its number, and by its place in the file."""
        where = f"data row {row + 1}"
        if located := self._source.locate(self._record(row)):
            where = f"{located} ({where})"
        return InputError(f"{self._source.name}, {where}: {message}")

    def _record(self, row: int) -> int:
        return int(self._records.start + row if isinstance(self._records, slice) else self._records[row])

    def _starts_with_labels(self, name: str) -> bool:
        place = self._places[name]

        def first_indices(rows: Relation) -> list[tuple[int]]:
            return rows.limit(HEADER_WITHIN, self._skipped).project(_index(*_typed(rows)[place])).fetchall()

        return (NOT_PLAIN,) in self._source.read([place], first_indices)

    def _scan(self) -> tuple[Arrays, int]:
        """The wanted columns and each row's `_fill`, and how many records come before their first."""
        types = {self._places[name]: PARSED_TYPES[kind] for name, kind in self._kinds.items() if kind in PARSED_TYPES}
        if self._skipped == 1 and types and (arrays := self._source.read_parsed(types, self._fetch)):
            return arrays, 1
        return self._source.read(self._places.values(), self._fetch), 0

    def _fetch(self, rows: Relation) -> Arrays:
        """The columns that hold labels are left in the table `loaded`."""
        cells, selected = _typed(rows), []
        for name, place in self._places.items():
            reading = {"index": _index, "flag": _flag}.get(self._kinds[name], _number)
            selected.append(f"{f'c{place}' if name in self._labelled else reading(*cells[place])} AS {name}")
        wanted = rows.project(", ".join([*selected, f"{self._fill(cells)} AS _fill"]))
        if not self._labelled:
            return wanted.fetchnumpy()
        self._load(wanted)
        return self._source.db.sql(f"SELECT * EXCLUDE ({', '.join(self._labelled)}) FROM loaded").fetchnumpy()

    def _load(self, rows: Relation) -> None:
        self._source.db.execute("DROP TABLE IF EXISTS loaded")
        rows.create("loaded")

    def _fill(self, cells: list[tuple[str, str]]) -> str:
        """SQL for whether a row is EMPTY, FILLED or broken."""
        filled = [_filled(*cell) for cell in cells]
        cases = [f"WHEN {test} THEN {FILLED}" for test in filled]
        if self._source.delimiter:
            cases = [
                *(f"WHEN {self._holds_a_row(cell)} THEN {OPEN_QUOTE}" for cell, kind in cells if kind == "VARCHAR"),
                *(f"WHEN {test} THEN {TOO_LONG}" for test in filled[self._width :]),
                *cases,
            ]
        return f"(CASE {' '.join(cases)} ELSE {EMPTY} END)::TINYINT"

    def _holds_a_row(self, cell: str) -> str:
        """Whether a cell has swallowed a further row. The first two tests only save time."""
        delimiter, width = self._source.delimiter, self._width
        row = rf"[\r\n]([^\r\n]*[{delimiter}]){{{width - 1}}}"
        return f"strlen({cell}) > {width} AND contains({cell}, '{delimiter}') AND regexp_matches({cell}, '{row}')"

    def _check_rows(self, fill: np.ndarray) -> None:
        if not self.length:
            raise InputError(f"{self._source.name} has a header but no rows")
        faults = {
            OPEN_QUOTE: "a quote is not closed, so one cell runs on into the rows below",
            TOO_LONG: f"it has more cells than the header's {self._width}; quote a cell that holds the separator",
        }
        for fault, message in faults.items():
            if (record := first(fill == fault)) is not None:
                raise self.error(int(np.count_nonzero(fill[:record])), message)

    def _encode(self, column: str, rows: slice | np.ndarray) -> Coded:
        db, text = self._source.db, f"coalesce({column}::VARCHAR, '')"
        db.execute(f"CREATE OR REPLACE TYPE texts AS ENUM (SELECT DISTINCT {text} FROM loaded)")
        codes = db.sql(f"SELECT enum_code({text}::texts) AS code FROM loaded").fetchnumpy()["code"]
        distinct = db.execute(
            f"SELECT {TIDY_LABEL} AS label, {LABEL_AS_NUMBER} AS number "
            "FROM unnest(enum_range(NULL::texts)) AS known(text)"
        ).fetchnumpy()
        return Coded(codes[rows], distinct["label"], _without_nulls(distinct["number"]))


def filled_rows(fill: np.ndarray, start: int) -> slice | np.ndarray:
    return slice(start, None) if fill.all() else np.flatnonzero(fill) + start


def _without_nulls(array: np.ndarray) -> np.ndarray:
    """DuckDB's masked array of floats as a plain one, with NaN for NULL filled in place."""
    plain = np.ma.getdata(array)
    if np.ma.is_masked(array):
        plain[np.ma.getmask(array)] = np.nan
    return plain


def _typed(rows: Relation) -> list[tuple[str, str]]:
    return list(zip(rows.columns, map(str, rows.types), strict=True))


# The rest gives SQL for one cell of a DuckDB type.


def _filled(cell: str, kind: str) -> str:
    return f"({cell} >= '!' OR trim({cell}) <> '')" if kind == "VARCHAR" else f"{cell} IS NOT NULL"


def _number(cell: str, kind: str) -> str:
    return f"{cell}::DOUBLE" if NUMERIC_TYPE.fullmatch(kind) else f"try_cast({cell}::VARCHAR AS DOUBLE)"


def _index(cell: str, kind: str) -> str:
    """An index is plain if it has only its own digits, so 01 and 1 are never merged unseen."""
    if NUMERIC_TYPE.fullmatch(kind):
        index = f"try_cast({cell} AS INTEGER)"
        is_plain = f"{index} = {cell}"
    else:
        index = f"try_cast({cell}::VARCHAR AS INTEGER)"
        is_plain = f"{index}::VARCHAR = {cell}::VARCHAR"
    return f"CASE WHEN {is_plain} THEN {index} WHEN {cell} IS NULL THEN {GAP} ELSE {NOT_PLAIN} END"


def _flag(cell: str, kind: str) -> str:
    if kind == "BOOLEAN":
        return f"coalesce({cell}::TINYINT, {NOT_PLAIN})"
    readings = [f"CASE {_number(cell, kind)} WHEN 0 THEN false WHEN 1 THEN true END"]
    if not NUMERIC_TYPE.fullmatch(kind):
        readings = [f"try_cast({cell}::VARCHAR AS BOOL)", *readings, f"try_cast(trim({cell}::VARCHAR) AS BOOL)"]
    return _flag(f"coalesce({', '.join(readings)})", "BOOLEAN")
