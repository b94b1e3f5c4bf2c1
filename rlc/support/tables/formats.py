"""What kind of file a path names, and why rlc cannot read some."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO
from zipfile import ZipFile, is_zipfile

from rlc.support.diagnostics import InputError

PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".gz", *PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES)  # never a map
CSV_SUFFIXES = (".csv", ".tsv")
FOREIGN_FORMATS = {
    "a NumPy file": (".npz", ".npy"),
    "an HDF5 file": (".h5", ".hdf5", ".hdf"),
    "a MATLAB file": (".mat",),
    "a pickle": (".pkl", ".pickle", ".pt", ".pth", ".joblib"),
    "a model in Cassandra's MDP format": (".mdp", ".pomdp"),
    "a model for PRISM or Storm": (".tra", ".prism", ".nm", ".drn", ".jani"),
    "a JSON file": (".json", ".jsonl", ".ndjson"),
    "a YAML file": (".yaml", ".yml"),
    "an Arrow file": (".feather", ".arrow"),
    "a data file of R, SPSS or Stata": (".rds", ".rdata", ".rda", ".sav", ".dta"),
    "a database": (".db", ".sqlite", ".duckdb"),
    "a Numbers document": (".numbers",),
    "an archive": (".zip", ".tar", ".7z", ".bz2", ".xz"),
}
MAP_CELLS = frozenset(".SG#HCFWsghcfw")  # the characters of a text map, which is no table
TRANSITIONS = "its transitions as a table (CSV, Parquet or .xlsx) with the columns state, action, reward and next_state"
HEADER_WITHIN = 50  # rows
UNDECODED = re.compile("[\udc80-\udcff]")  # what `open_text` makes of a byte that is not UTF-8


def refuse_foreign_format(path: Path, layout: str = TRANSITIONS) -> None:
    for description, suffixes in FOREIGN_FORMATS.items():
        if path.suffix.lower() in suffixes:
            raise InputError(f"{path} is {description} ({path.suffix}), a format that rlc does not read: save {layout}")


def hides_values(path: Path) -> bool:
    """Whether it is a workbook with merged cells, or with formulas that were saved without their values."""
    if path.suffix.lower() not in WORKBOOK_SUFFIXES or not is_zipfile(path):
        return False
    with ZipFile(path) as book:
        signs = re.compile(rb"<mergeCell |number-rows-spanned|</f>(<v ?/>|<v></v>)?</c>")
        return any(signs.search(book.read(name)) for name in book.namelist())


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    opener = gzip.open if is_gzipped(path) else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def first_lines(path: Path) -> list[str]:
    """The lines that may hold a header. Blank ones do not count."""
    with open_text(path) as file:
        return list(islice(filter(str.strip, file), HEADER_WITHIN))


def read_text(path: Path) -> str:
    require_utf8(path)
    with open_text(path) as file:
        return file.read()


def require_utf8(path: Path) -> None:
    """Name the first line that is not UTF-8 text."""
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            is_wide = number == 1 and "\0" in line
            if not (is_wide or UNDECODED.search(line)):
                continue
            if not UNDECODED.sub("", line).replace("\t", "").strip().isprintable():
                raise InputError(f"{path} is not UTF-8 text, but UTF-16 or a binary format: save it as UTF-8")
            shown = UNDECODED.sub("?", line.strip())[:120]
            raise InputError(
                f"{path}, line {number}: {shown!r} is not UTF-8 text, but perhaps Windows-1252: "
                "save the file as UTF-8 (in Excel, as 'CSV UTF-8')"
            )
