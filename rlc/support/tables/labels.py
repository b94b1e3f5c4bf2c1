"""Columns of labels. All work on text is done once for each distinct text, never for each row."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

MISSING = -1  # the index of a cell without a value
# How R, Python, JavaScript, databases and spreadsheets write a missing value. Na and none are ordinary labels.
MISSING_VALUE = re.compile(r"|NA|na|None|NaT|undefined|\\N|(?i:[-+]?nan|null|#?n/a|<na>|n\.a\.)")
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]{3,}[!?]")
PLACEHOLDER = re.compile(r"[-–—.?]+|\[\]|-99+|(?i:missing|missed)")  # what people write where there is no value
# A spelling of a number that may be a code, such as 01 or 1E2.
CODE = re.compile(r"0\d+|\d+[eE]\d+")
# Numbers as programs write them, of which no digit is lost in an int64 or a float.
INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")
FLOAT = re.compile(r"[-+]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][-+]\d+)?")


@dataclass(frozen=True, eq=False)
class Coded:
    """A column in which row i holds `texts[codes[i]]`. Texts may repeat, be empty, or be in no row."""

    codes: np.ndarray
    texts: np.ndarray
    numbers: np.ndarray  # each text as a number, or NaN

    @cached_property
    def used(self) -> dict[str, float]:
        """The texts that are in some row, and their numbers."""
        in_a_row = np.bincount(self.codes, minlength=len(self.texts)) > 0
        return dict(zip(self.texts[in_a_row], self.numbers[in_a_row].tolist(), strict=True))

    def where(self, test: Callable[[str], object]) -> np.ndarray:
        """The rows whose text passes a test."""
        return np.array([bool(test(text)) for text in self.texts]).take(self.codes)

    def only(self, rows: np.ndarray) -> "Coded":
        """The column, empty in all other rows."""
        if rows.all():
            return self
        codes = np.where(rows, self.codes, np.intp(len(self.texts)))
        return Coded(codes, np.append(self.texts, ""), np.append(self.numbers, np.nan))


@dataclass(frozen=True, eq=False)
class Labelled:
    """Columns as indices into one list of labels, or MISSING. Numbers come first, in their own order."""

    arrays: list[np.ndarray]
    labels: tuple[str, ...]
    numbers: np.ndarray  # each label as a number, or NaN

    @cached_property
    def counts(self) -> np.ndarray:
        """How many cells hold each label."""
        return np.sum([np.bincount(array - MISSING, minlength=len(self.labels) + 1)[1:] for array in self.arrays], 0)

    def are_mostly_numbers(self) -> bool:
        are_words = np.isnan(self.numbers)
        return not are_words.any() or (not are_words.all() and 2 * self.counts[are_words].sum() <= self.counts.sum())

    def look_alikes(self) -> Sequence[int]:
        """Two labels that differ only in letter case, letter width, spacing, unseen characters or a full stop."""
        return next((group[:2] for group in _groups(self.labels, _appearance)), ())

    def equal_codes(self) -> Sequence[int]:
        """Two labels that are the same number, though one may be a code."""
        for group in _groups(self.numbers.tolist(), float):
            for code in group:
                if CODE.fullmatch(self.labels[code]):
                    return code, next(other for other in group if other != code)
        return ()


def share_labels(columns: Sequence[Coded], none_is_a_word: bool = False, words: Collection = ()) -> Labelled:
    """With `none_is_a_word`, None is a label if there are other words. `words` are labels whatever they look like."""
    used = {text: number for column in columns for text, number in column.used.items()}
    numbers = {text: number for text, number in used.items() if text in words or not MISSING_VALUE.fullmatch(text)}
    if none_is_a_word and "None" in used and any(map(math.isnan, numbers.values())):
        numbers["None"] = math.nan
    labels = tuple(sorted(numbers, key=lambda text: (math.inf if math.isnan(numbers[text]) else numbers[text], text)))
    index = {label: place for place, label in enumerate(labels)}
    arrays = [np.array([index.get(text, MISSING) for text in c.texts], np.int32)[c.codes] for c in columns]
    return Labelled(arrays, labels, np.array([numbers[label] for label in labels]))


def as_number(text: str) -> float:
    """NaN for a word. Python would read 1_2 as 12."""
    try:
        return math.nan if "_" in text else float(text)
    except ValueError:
        return math.nan


def with_natural_type(texts: Sequence[str]) -> np.ndarray:
    """A column's texts as integers or floats if all are, and else as they are: 007 stays text."""
    if all(map(INTEGER.fullmatch, texts)):
        return np.array(list(map(int, texts)), np.int64)
    if all(FLOAT.fullmatch(text) or MISSING_VALUE.fullmatch(text) for text in texts):
        return np.array(list(map(as_number, texts)))
    return np.array([text or None for text in texts], object)


def filled_down(values: np.ndarray) -> np.ndarray:
    """Indices, with the last one above in place of MISSING."""
    return values[np.maximum.accumulate(np.where(values == MISSING, 0, np.arange(len(values))))]


def _appearance(label: str) -> str:
    folded = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    folded = re.sub(r" ?([][(),;]) ?", r"\1", re.sub(r"np\.\w+\((.*?)\)", r"\1", folded))  # (np.int64(0), 1) is (0,1)
    return "".join(filter(str.isprintable, folded)).removesuffix(".")


def _groups(items: Iterable, key: Callable[..., Hashable]) -> list[list[int]]:
    """The places of the items that share their key with another."""
    places: dict[Hashable, list[int]] = {}
    for place, item in enumerate(items):
        places.setdefault(key(item), []).append(place)
    return [group for group in places.values() if len(group) > 1]
