"""Finding a table's columns by the titles that people give them."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from rlc.support.diagnostics import InputError, suggest
from rlc.support.tables.formats import MAP_CELLS, TRANSITIONS

# A label is never read as an index. A score is a number, or true or false.
Kind = Literal["index", "label", "number", "score", "probability", "flag"]
Row = Sequence[str | None]
Titles = Mapping[str, str | None]  # a user's `columns`: the title of each column, or None if the table lacks it

NAME_LIKE = re.compile("[A-Za-z]")  # passing over numbers saves time in a wide table
ID_WORD = "(id|idx|index|no|nr|num|number)"
# The words that may stand around a name in a title, as in is_truncated and episode_id.
AFFIXES = {"index": ("(id)?", f"{ID_WORD}?"), "label": ("(id)?", f"{ID_WORD}?"), "flag": ("(is|was|has)?", "(flag)?")}


@dataclass(frozen=True)
class Column:
    """What a column holds, and the titles that it goes by beside its name."""

    kind: Kind
    aliases: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()  # these count only where no title is the name or an alias
    near: str = ""  # a pattern for the `bare` titles that may or may not mean this column


Columns = Mapping[str, Column]


@dataclass(frozen=True)
class Header:
    row: int  # among the rows that might have been the header
    titles: list[str]
    places: dict[str, int]  # of the columns that were found


class Schema:
    """The columns to look for in a table, and the titles that the user has given for some."""

    layout = TRANSITIONS  # what to save of a file in a foreign format

    def __init__(self, required: Columns, optional: Columns, titles: Titles | None) -> None:
        self.required, self.columns = required, {**required, **optional}
        if not isinstance(titles, Mapping | None):
            raise InputError("columns must be a dict from rlc's names to your titles, such as {'action': 'choice'}")
        self.given = {name: title if title is None else str(title) for name, title in (titles or {}).items()}
        for name, title in self.given.items():
            if name not in self.columns:
                fix = suggest(str(name), self.columns)
                if title is not None and title in self.columns:
                    fix = f"its name comes first: {option(title, name)}"
                raise InputError(f"rlc has no column '{name}' here: {fix}")
            if title is None and name in required:
                raise InputError(f"the column '{name}' is required, so it needs a title, not None")

    def count_required(self, rows: Sequence[Row]) -> int:
        """The most required columns that one of `rows` names."""
        return max((len(self._match(_titles(row)).keys() & self.required) for row in rows), default=0)

    def is_mostly_in(self, rows: Sequence[Row]) -> bool:
        return 2 * self.count_required(rows) > len(self.required)

    def find_header(self, table: str, rows: Sequence[Row]) -> Header:
        if not any(map(_titles, rows)):
            raise InputError(f"{table} is empty")
        candidates = [_titles(row) for row in rows]
        counts = [self.count_required([row]) for row in rows]
        widths = [len(titles) for titles in candidates]
        best = counts.index(max(counts)) if any(counts) else widths.index(max(widths))
        titles, found = candidates[best], self._match(candidates[best])
        needed = [name for name in self.columns if name in self.required or self.given.get(name) is not None]
        if missing := [name for name in needed if name not in found]:
            raise self._lacking(table, titles, missing)
        for name, places in found.items():
            if len(places) > 1:
                rivals = " and ".join(repr(titles[place]) for place in places)
                raise InputError(
                    f"{table} has more than one column for '{self.called(name)}', {rivals}: "
                    f"{self._choosing(name, titles[places[0]])}"
                )
        return Header(best, titles, {name: places[0] for name, places in found.items()})

    def called(self, name: str) -> str:
        """What messages call a column."""
        return name

    def is_variant(self, name: str, title: str) -> bool:
        """Whether `title` was taken for the column `name` by its likeness alone."""
        return name not in self.given and _plain(title) not in map(_plain, (name, *self.columns[name].aliases))

    def _match(self, titles: Sequence[str]) -> dict[str, list[int]]:
        """The places of each column that `titles` has. A title that the user has given serves no other column."""
        filled = {place: title for place, title in enumerate(titles) if title}
        found = {name: given_places(title, filled) for name, title in self.given.items() if title is not None}
        taken = {place for places in found.values() for place in places}
        free = {place: title for place, title in filled.items() if place not in taken and NAME_LIKE.search(title)}
        unplaced = self.columns.keys() - self.given.keys() if free else ()  # most rows that are tried hold only numbers
        found |= {name: _places(name, column, free) for name, column in self.columns.items() if name in unplaced}
        return {name: places for name, places in found.items() if places}

    def _lacking(self, table: str, titles: Sequence[str], missing: Sequence[str]) -> InputError:
        if len(titles) == 1 and len(self._match(re.split(r"[,;]", titles[0]))) > 1:
            return InputError(
                f"{table} cannot be split into columns, as its header is one cell: "
                "look for a quote that is not closed, or for whole rows that were quoted or pasted as one cell"
            )
        if MAP_CELLS.issuperset("".join(titles)):
            return InputError(f"{table} seems to be a map, not a table: to read it as one, save it as text or CSV")
        wanted, fix = self._wanted(missing, titles)
        shown = ", ".join(repr(title[:40]) for title in titles[:20] if title)
        return InputError(f"{table} has no column {' or '.join(wanted)}. Its header seems to be: {shown}. {fix}")

    def _wanted(self, missing: Sequence[str], titles: Sequence[str]) -> tuple[list[str], str]:
        """The columns that a header of these `titles` lacks, in words, and the fix."""
        wanted = [f"{self.given[name]!r} for {name}" if name in self.given else repr(name) for name in missing]
        return wanted, f"It must name {', '.join(self.required)}; give other titles as in {option(missing[0], 'TITLE')}"

    def _choosing(self, name: str, title: str) -> str:
        return f"keep one, or choose with {option(name, title)}"


def option(name: str, title: str | None) -> str:
    """How to give a column's title, from Python and on the command line."""
    titles = {name: title}
    return f"columns={titles} (--column {shlex.quote(f'{name}={title}')})"


@lru_cache(maxsize=1024)
def bare(title: str) -> str:
    """A title's letters, digits and primes."""
    return re.sub(r"[^\w']", "", _plain(title))


@lru_cache(maxsize=1024)
def _plain(title: str) -> str:
    return re.sub(r"[\s_.\ufeff-]", "", title).lower().replace("′", "'").replace("’", "'")


def _titles(row: Row) -> list[str]:
    """A row's texts, up to the last that is not empty."""
    titles = [(cell or "").strip() for cell in row]
    while titles and not titles[-1]:
        titles.pop()
    return titles


def given_places(given: str, titles: Mapping[int, str]) -> list[int]:
    exact = [place for place, title in titles.items() if title == given]
    return exact or [place for place, title in titles.items() if _plain(title) == _plain(given)]


def _places(name: str, column: Column, titles: Mapping[int, str]) -> list[int]:
    """A column's own name wins over its aliases, and they win over its variants."""
    for names in ((name,), column.aliases):
        accepted = set(map(_plain, names))
        if places := [place for place, title in titles.items() if _plain(title) in accepted]:
            return places
    names = tuple(map(bare, (name, *column.aliases, *column.variants)))
    words = "|".join(word for word in names if len(word) > 2)  # with an affix, a single letter could be anything
    before, after = AFFIXES.get(column.kind, ("", ""))
    pattern = "|".join([*names, f"{before}({words})s?{after}"])
    return [place for place, title in titles.items() if re.fullmatch(pattern, bare(title))]
