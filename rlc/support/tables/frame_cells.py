"""The cells of a DataFrame that needs no parsing. Merely starting DuckDB takes longer than reading these."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from rlc.support.tables.cells import NOT_PLAIN, WHOLE_FLOAT, Cells, filled_rows
from rlc.support.tables.frames import NATIVE_DTYPE, Frame
from rlc.support.tables.headers import Columns, Header
from rlc.support.tables.labels import Coded, as_number
from rlc.support.tables.sources import Source


class FrameCells(Cells):
    numbers_may_be_text = False
    _source: Frame

    @staticmethod
    def can_read(source: Source, header: Header, columns: Columns) -> bool:
        """Whether all that is wanted is labels, and scores or flags in numeric columns."""
        kinds = [(columns[name].kind, place) for name, place in header.places.items()]
        return isinstance(source, Frame) and all(
            kind == "label" or (kind in ("score", "flag") and _is_numeric(source.column(place)))
            for kind, place in kinds
        )

    def _read(self, labelled: Collection[str]) -> None:
        filled = self._source.filled()
        self.length, self._records = int(np.count_nonzero(filled)), filled_rows(filled, 0)
        self._check_rows(filled)
        self.values, self._coded = {}, {}
        for name, kind in self._kinds.items():
            if kind != "label":
                values = self._source.column(self._places[name]).to_numpy(float, na_value=np.nan)[self._records]
                self.values[name] = values if kind == "score" else np.where(np.isin(values, (0, 1)), values, NOT_PLAIN)

    def coded(self, place: int) -> Coded:
        if place not in self._coded:
            column = self._source.column(place)
            if _is_numeric(column) or infer_dtype(column) in ("string", "categorical"):
                codes, distinct = pd.factorize(column.array)
                texts = ["", *(_tidy(str(value)) for value in np.asarray(distinct))]  # the code of no value is -1
                numbers = np.array(list(map(as_number, texts)))
                self._coded[place] = Coded(codes[self._records] + 1, np.array(texts, object), numbers)
        return super().coded(place)


def _is_numeric(column: pd.Series) -> bool:
    return bool(NATIVE_DTYPE.fullmatch(str(column.dtype)))


def _tidy(text: str) -> str:
    """As TIDY_LABEL does in SQL."""
    text = unicodedata.normalize("NFC", text.strip())
    return text[:-2] if text.endswith(".0") and re.fullmatch(WHOLE_FLOAT, text) else text
