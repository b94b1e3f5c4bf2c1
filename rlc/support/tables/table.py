"""The one reader of tabular data: named columns as numbers, flags or indices, with errors that name the row."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rlc.support.diagnostics import InputError
from rlc.support.tables.cells import GAP, NOT_PLAIN
from rlc.support.tables.headers import Schema, option
from rlc.support.tables.labels import MISSING, SPREADSHEET_ERROR, Coded, Labelled, share_labels, with_natural_type
from rlc.support.tables.numerals import decimal_mark, reading, stray_marks
from rlc.support.tables.opening import open_cells, open_source
from rlc.support.validators import MAX_PAIRS, first

if TYPE_CHECKING:
    import pandas as pd

AS_LABELS = "labels=True or --labels"
ROUNDED_FROM = 1e11  # from here on, a spreadsheet saves a whole number as 1.23457E+11


class Table:
    """The named columns of a CSV file, Parquet file, workbook or DataFrame. Rows with no content are skipped.

    `len` counts its data rows, and `in` tests whether it has an optional column. Where a method takes `needed`, only
    those rows are checked, and the others may hold anything.
    """

    def __init__(self, data: Any, schema: Schema, sheet: str | None = None, labelled: Collection[str] = ()) -> None:
        """`labelled` names columns that will be asked for as labels, which saves a pass."""
        self._source = source = open_source(data, sheet, schema)
        self.name, self.path, self.schema = source.name, source.path, schema
        self.header = schema.find_header(source.name, source.head())
        self.cells = open_cells(source, self.header, schema.columns, labelled)
        taken = self.header.places.values()
        self.unread = {place: title for place, title in enumerate(self.header.titles) if title and place not in taken}

    def __len__(self) -> int:
        return self.cells.length

    def __contains__(self, column: str) -> bool:
        return column in self.header.places

    def take(self, place: int) -> Coded:
        """Read a further column, which then no longer counts as `unread`."""
        del self.unread[place]
        return self.cells.coded(place)

    def coded(self, column: str) -> Coded:
        return self.cells.coded(self.header.places[column])

    def frame(self) -> "pd.DataFrame":
        """All the data rows, with all their columns."""
        return self.cells.frame(range(len(self.header.titles))).set_axis(self.header.titles, axis=1)

    def numbers(self, column: str, needed: np.ndarray | np.bool_ = np.True_) -> np.ndarray:
        """The column as finite float64."""
        values = self.cells.values[column]
        if self.cells.numbers_may_be_text and (self._may_have_decimal_commas or (np.isnan(values) & needed).any()):
            values = self._localised_numbers(column, needed)
        self.require(column, np.isfinite(values) | ~needed, "a plain finite number, such as -1.5")
        return values

    def flags(self, column: str, needed: np.ndarray | np.bool_ = np.True_) -> np.ndarray:
        """The column as booleans."""
        values = self.cells.values[column]
        self.require(column, (values != NOT_PLAIN) | ~needed, "true or false (or 1 or 0, yes or no)")
        return values.astype(bool)

    def indices(
        self, *columns: str, labels: bool = False, ids_from: float = np.inf
    ) -> tuple[list[np.ndarray], tuple[str, ...] | None]:
        """Each column as int32 indices, and the sorted labels that they share, or None if they hold indices.

        Columns hold labels if `labels` is set or most cells are not numbers, so one typo among indices is an error.
        Whole numbers that reach `ids_from` are labels too. Only `labels` lets two labels look alike.
        The first column must be complete. The others are MISSING where they have no value.
        """
        if not labels and (plain := self._plain_indices(columns, min(ids_from, MAX_PAIRS))):
            return plain, None
        found = self._labelled(columns, none_is_a_word=labels)
        if labels:
            return found.arrays, found.labels
        if not found.are_mostly_numbers():
            self.refuse_twins(columns, found, found.look_alikes())
            return found.arrays, found.labels
        are_ids = (found.numbers >= ids_from).any()
        self._require_whole_numbers(columns, found, below=np.inf if are_ids else MAX_PAIRS)
        if are_ids:
            self._require_all_digits(columns, found, rounded_from=0)
            return found.arrays, found.labels
        self.refuse_twins(columns, found, found.equal_codes())
        numbers = np.append(found.numbers, MISSING).astype(np.int32)
        return [numbers[array] for array in found.arrays], None

    def groups(self, column: str) -> np.ndarray:
        """A small whole number for each row, the same where the column's ids or labels are."""
        if plain := self._plain_indices([column], 2 * len(self)):
            return plain[0]
        found = self._labelled([column])
        self._require_all_digits([column], found, ROUNDED_FROM)
        return found.arrays[0]

    def ids(self, column: str, needed: np.ndarray) -> Labelled:
        """A column that names subjects, blocks or the like."""
        found = share_labels([self.coded(column)])
        self.require(column, (found.arrays[0] != MISSING) | ~needed, "given in every row, and not as a missing value")
        self._require_all_digits([column], found, ROUNDED_FROM)
        if np.isnan(found.numbers).any():
            self.refuse_twins([column], found, found.look_alikes(), "rename one")
        return found

    def id_values(self, column: str, rows: np.ndarray) -> np.ndarray:
        """The ids in some rows, with their own type. Ids that differ stay apart, as 1.1 and 1.10 do."""
        if not self._source.header_is_a_record:
            return self.cells.frame([self.header.places[column]]).iloc[rows, 0].to_numpy()
        coded = self.coded(column)
        texts = coded.texts[coded.codes[rows]]
        values = with_natural_type(texts.tolist())
        return values if len(set(values)) == len(set(texts)) else texts

    def require(self, column: str, good: np.ndarray, rule: str) -> None:
        """Refuse the first row that is not `good`."""
        if good.all():
            return
        row, count = int(good.argmin()), np.count_nonzero(~good)
        message = f"{self.schema.called(column)} is {self._shown(column, row)}, but must be {rule}"
        if count > 1:
            message += f"; {count:,} rows have this fault"
        title = self.header.titles[self.header.places[column]]
        if column not in self.schema.required and self.schema.is_variant(column, title):
            message += f". If the column {title!r} means something else, give {option(column, None)}"
        raise self.error(row, message)

    def error(self, row: int, message: str) -> InputError:
        return self.cells.error(row, message)

    def _shown(self, column: str, row: int) -> str:
        if text := self.cells.texts(self.header.places[column], row, 1)[0]:
            return repr(text[:80])
        return "empty" if self._source.header_is_a_record else "missing (null or NaN)"

    @cached_property
    def _may_have_decimal_commas(self) -> bool:
        if self._source.delimiter == ";":
            return True
        numbers = {name: values for name, values in self.cells.values.items() if values.dtype.kind == "f"}
        places = [self.header.places[name] for name, values in numbers.items() if np.isnan(values).any()]
        return any(self.cells.evaluate(place, {"comma": "contains(text, ',')"})["comma"].any() for place in places)

    def _localised_numbers(self, column: str, needed: np.ndarray | np.bool_) -> np.ndarray:
        """Numbers with either decimal mark. 1,234 and 1.234 count only if the column shows which mark is meant."""
        read = self.cells.evaluate(self.header.places[column], reading(self.schema.columns[column].kind))
        mark = decimal_mark(read, self._may_have_decimal_commas)
        if (row := first(stray_marks(read, mark) & needed)) is not None:
            cause = f"the decimal mark seems to be '{mark}': use one decimal mark and no thousands separators"
            if mark is None:
                fix = "take out thousands separators, or write one of the decimals with a fourth digit"
                cause = f"nothing in its column shows the decimal mark: {fix}"
            cell = f"{self.schema.called(column)} is {self._shown(column, row)}"
            raise self.error(row, f"{cell}, which is ambiguous, as {cause}")
        return read["value"]

    def _plain_indices(self, columns: Sequence[str], below: float) -> list[np.ndarray] | None:
        """The columns, if the first pass found nothing in them but small indices and allowed gaps."""
        if not all(column in self.cells.values for column in columns):
            return None
        arrays = [self.cells.values[column] for column in columns]
        if arrays[0].min() < 0 or any(array.max() >= below for array in arrays):
            return None
        for place, array in enumerate(arrays[1:], 1):
            if array.min() < 0:
                if ((array < 0) & (array != GAP)).any():
                    return None
                arrays[place] = np.where(array == GAP, MISSING, array)
        return arrays

    def _labelled(self, columns: Sequence[str], none_is_a_word: bool = False) -> Labelled:
        coded = [self.coded(column) for column in columns]
        found = share_labels(coded, none_is_a_word)
        given = found.arrays[0] != MISSING
        rule = "an index or a label, not a missing value"
        if (row := first(~given)) is not None and coded[0].texts[coded[0].codes[row]]:
            rule += " (if it is a label, rename it)"
        self.require(columns[0], given, rule)
        self.refuse_formula_errors(columns, found)
        return found

    def refuse_formula_errors(self, columns: Sequence[str], found: Labelled) -> None:
        errors = np.array([bool(SPREADSHEET_ERROR.fullmatch(label)) for label in found.labels], bool)
        self.require_labels(columns, found, ~errors, "an index or a label, not a formula's error")

    def require_labels(self, columns: Sequence[str], found: Labelled, good: np.ndarray, rule: str) -> None:
        """Refuse the first row whose label is not `good`."""
        if not good.all():
            for column, array in zip(columns, found.arrays, strict=True):
                self.require(column, good[array] | (array == MISSING), rule)

    def _require_whole_numbers(self, columns: Sequence[str], found: Labelled, below: float) -> None:
        whole = (found.numbers >= 0) & (found.numbers < below) & (np.floor(found.numbers) == found.numbers)
        rule = f"a whole number from 0, like others there (to read them as labels: {AS_LABELS})"
        self.require_labels(columns, found, whole, rule)
        if self._may_have_decimal_commas:
            ungrouped = np.array([not re.fullmatch(r"[1-9]\d{0,2}\.000", label) for label in found.labels])
            self.require_labels(columns, found, ungrouped, "written without a point, which may separate thousands")

    def _require_all_digits(self, columns: Sequence[str], found: Labelled, rounded_from: float) -> None:
        rounded = (found.numbers >= rounded_from) & np.array([not label.isdigit() for label in found.labels], bool)
        self.require_labels(columns, found, ~rounded, "an id with all its digits: store ids as text or integers")

    def refuse_twins(self, columns: Sequence[str], found: Labelled, twins: Sequence[int], fix: str = AS_LABELS) -> None:
        """Refuse two labels that may be one, typed in two ways."""
        if twins:
            rare, usual = sorted(twins, key=found.counts.__getitem__)
            rule = f"spelt {found.labels[usual]!r}, as elsewhere (if the two differ: {fix})"
            self.require_labels(columns, found, np.arange(len(found.labels)) != rare, rule)
