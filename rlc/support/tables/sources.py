"""Where a table comes from. Each source gives DuckDB its cells, as the columns c0, c1 and so on."""

import csv
import glob
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import duckdb

from rlc.support.diagnostics import InputError
from rlc.support.tables.formats import HEADER_WITHIN, is_gzipped, open_text, require_utf8
from rlc.support.tables.headers import Row

if TYPE_CHECKING:
    import pandas as pd

# No row may be skipped as a header or comment. Ragged rows and stray quotes are let through, to be named by row.
CSV_OPTIONS = "header=false, comment='', null_padding=true, strict_mode=false, quote='\"', escape='\"'"

Relation: TypeAlias = duckdb.DuckDBPyRelation
Answer = TypeVar("Answer")
Query = Callable[[Relation], Answer]


class Source(ABC):
    """A record is a row as DuckDB counts them, from 0."""

    header_is_a_record = False  # if so, it may lie below a title
    delimiter: str | None = None

    def __init__(self, name: str, path: Path | None) -> None:
        self.name, self.path = name, path

    @cached_property
    def db(self) -> duckdb.DuckDBPyConnection:
        # Without a sample, DuckDB takes Python objects as text, and never rounds them to a type that it has guessed.
        db = duckdb.connect(config={"autoinstall_known_extensions": False, "pandas_analyze_sample": 0})
        return db.execute("SET enable_progress_bar = false")

    @abstractmethod
    def head(self) -> Sequence[Row]:
        """The rows that might be the header."""

    @abstractmethod
    def relation(self, places: Collection[int]) -> Relation:
        """All the columns. Those that are not at `places` need only be empty in the right rows."""

    def read(self, places: Collection[int], query: Query[Answer]) -> Answer:
        with self.explained():
            return query(self.relation(places))

    def read_parsed(self, types: Mapping[int, str], query: Query[Answer]) -> Answer | None:
        """A quicker read of all records but the first, with these columns parsed to types; None if that fails."""
        return None

    def texts(self, place: int, record: int, length: int) -> list[str]:
        """Some cells of a column, from `record` on."""
        cells = self.read([place], lambda rows: as_text(rows, place).limit(length, record).fetchall())
        return [text for (text,) in cells]

    def frame(self, places: Sequence[int]) -> "pd.DataFrame":
        """Some columns of every record. They are text if the header is a record, and else have their own types."""
        return self.read(places, lambda rows: rows.project(", ".join(f"c{place}" for place in places)).df())

    def locate(self, record: int) -> str | None:
        """Where the user sees a record, such as "line 7"."""
        return None

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            cause = " ".join(re.split(r"\n\n|Possible |The search space", str(error))[0].split())[:400]
            raise self.unreadable(cause) from None

    def unreadable(self, cause: str) -> InputError:
        return InputError(f"cannot read {self.name}: {cause}")


class Typed(Source):
    """A Parquet file, or a frame of Polars or Arrow: each column has a title and one type."""

    def __init__(self, data: Any) -> None:
        path = data if isinstance(data, Path) else None
        super().__init__(str(path or "the DataFrame"), path)
        with self.explained():
            if path:
                self._all = self.db.sql(f"FROM read_parquet({_literal(path)}, hive_partitioning=false)")
            else:
                self._all = self.db.register("frame", data).table("frame")

    def head(self) -> Sequence[Row]:
        return [self._all.columns]

    def relation(self, places: Collection[int]) -> Relation:
        return self._all.project(", ".join(f"#{place + 1} AS c{place}" for place in range(len(self._all.columns))))


class Csv(Source):
    header_is_a_record = True
    path: Path
    delimiter: str

    def __init__(self, path: Path, delimiter: str, width: int) -> None:
        super().__init__(str(path), path)
        self.delimiter, self._width, self._parallel = delimiter, width, True

    def head(self) -> Sequence[Row]:
        return self.read((), lambda rows: rows.limit(HEADER_WITHIN).fetchall())

    def relation(self, places: Collection[int], parsed: Mapping[int, str] | None = None) -> Relation:
        # No type is guessed from a sample. A spare column shows rows that are too long.
        columns = {f"c{place}": (parsed or {}).get(place, "VARCHAR") for place in range(self._width + 1)}
        return self.db.sql(
            f"FROM read_csv({_literal(self.path)}, {CSV_OPTIONS}, auto_detect=false, delim='{self.delimiter}', "
            f"parallel={self._parallel}, columns={columns}, skip={1 if parsed else 0}, hive_partitioning=false, "
            f"compression='{'gzip' if is_gzipped(self.path) else 'none'}')"  # DuckDB 1 does not know .GZ
        )

    def read(self, places: Collection[int], query: Query[Answer]) -> Answer:
        if self._parallel:
            with suppress(duckdb.Error):
                return query(self.relation(places))
            self._parallel = False  # in parallel, DuckDB refuses line breaks inside quotes
        return super().read(places, query)

    def read_parsed(self, types: Mapping[int, str], query: Query[Answer]) -> Answer | None:
        with suppress(duckdb.Error):
            return query(self.relation((), types))
        return None

    def locate(self, record: int) -> str | None:
        """DuckDB tells no line numbers, and passes over blank lines."""
        with suppress(csv.Error), open_text(self.path) as file:
            reader, line, records = csv.reader(file, delimiter=self.delimiter), 1, count()
            for cells in reader:
                if cells and next(records) == record:
                    return f"line {line}"
                line = reader.line_num + 1
        return None

    def unreadable(self, cause: str) -> InputError:
        require_utf8(self.path)
        return super().unreadable(f"{cause} Save it as CSV UTF-8, with every quote closed.")


def as_text(rows: Relation, place: int) -> Relation:
    """One column, trimmed and named `text`."""
    return rows.project(f"coalesce(trim(c{place}::VARCHAR), '') AS text")


def _literal(path: Path) -> str:
    return "'" + glob.escape(str(path.absolute())).replace("'", "''") + "'"
