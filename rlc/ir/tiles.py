"""Tile coding: the geometry, and what it makes of a trace's mark.

Over k tilings, a state is a *cell*: the part of the range in which all tilings agree, a kth of a tile along each
dimension. A table's axis of states becomes one of tiles, and `n_states` is its length. An entry is the sum of the k
weights of its state's tiles, added in the order of the tilings.
- `+=` and `-=` move each weight by a kth of the amount.
- Any other assignment takes a kth of the old entry from each weight, and then adds a kth of the new one.
- As a run starts, a loop over states runs over the tiles. An entry there is k times its one weight.
- The trace has an entry for each weight. A `Spread` marks those of all k tiles, and adds `E * (amount / k)`.
- A visit is a first one unless each of its tiles has been updated in the episode.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rlc.ir.expressions import Eligibility, Expr, Named, Op, walk

_MOST_LOOKED_UP = 2**15


@dataclass(frozen=True)
class Tiling:
    """Cells, tiles and bins all count row-major. The bins are the tiles of tiling 0, and the rows of q."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    counts: tuple[int, ...]  # of bins along each dimension
    tilings: int

    @cached_property
    def cell_counts(self) -> tuple[int, ...]:
        return tuple(count * self.tilings for count in self.counts)

    @cached_property
    def scales(self) -> tuple[float, ...]:
        """The cells in one unit of each dimension."""
        return tuple(n / (high - low) for low, high, n in zip(self.low, self.high, self.cell_counts, strict=True))

    @cached_property
    def sides(self) -> tuple[int, ...]:
        """The tiles along each dimension. A shifted tiling needs one more to cover the range."""
        return tuple(count + (self.tilings > 1) for count in self.counts)

    @property
    def n_bins(self) -> int:
        return math.prod(self.counts)

    @property
    def n_cells(self) -> int:
        return math.prod(self.cell_counts)

    @property
    def n_tiles(self) -> int:
        return self.tilings * math.prod(self.sides)

    @cached_property
    def groups(self) -> list[range]:
        """Neighbouring dimensions whose cells are so few that compiled code looks their tiles up together."""
        groups = [range(1)]
        for i in range(1, len(self.counts)):
            is_small = self.tilings * math.prod(self.cell_counts[groups[-1].start : i + 1]) <= _MOST_LOOKED_UP
            start = groups.pop().start if is_small else i
            groups.append(range(start, i + 1))
        return groups

    def tiles(self, cell: int) -> list[int]:
        """The row that a cell has in each tiling. Tiling j is shifted by j * (1, 3, 5, ...) cells, modulo a tile."""
        k, places = self.tilings, _digits(cell, self.cell_counts)
        shifted = ([(x + j * (2 * i + 1) % k) // k for i, x in enumerate(places)] for j in range(k))
        return [_number([j, *tile], (k, *self.sides)) for j, tile in enumerate(shifted)]

    def bin_of(self, cell: Any) -> Any:
        """Of one cell, or of each in an int64 array."""
        return _number([x // self.tilings for x in _digits(cell, self.cell_counts)], self.counts)

    def centre(self, cell: int) -> tuple[float, ...]:
        places = zip(_digits(cell, self.cell_counts), self.low, self.scales, strict=True)
        return tuple(low + (x + 0.5) / scale for x, low, scale in places)

    def middle(self, row: int) -> int:
        """The cell that holds the centre of a bin."""
        return _number([x * self.tilings + self.tilings // 2 for x in _digits(row, self.counts)], self.cell_counts)


def _digits(value: int, sizes: tuple[int, ...]) -> list[int]:
    return [value // math.prod(sizes[i + 1 :]) % size for i, size in enumerate(sizes)]


def _number(places: list[int], sizes: tuple[int, ...]) -> int:
    return sum(x * math.prod(sizes[i + 1 :]) for i, x in enumerate(places))


def marks_by_mean(mark: Expr) -> bool:
    """Whether a mark is a straight line in E with a slope of its own, as a dutch trace's is.

    Each tile's entry then rises as their mean would: to mark(mean) + (entry - mean). Other marks apply to each entry.
    """
    only_adds = isinstance(mark, Op) and mark.name == "+" and {_degree(arg) for arg in mark.args} == {0, 1}
    return _degree(mark) == 1 and not (only_adds and Eligibility() in mark.children)


def _degree(expr: Expr) -> float:
    """As a polynomial in E; infinite if it is none."""
    match expr:
        case Eligibility():
            return 1
        case _ if Eligibility() not in walk([expr]):
            return 0
        case Named(_, value) | Op("negate", (value,)):
            return _degree(value)
        case Op("+" | "-", terms):
            return max(map(_degree, terms))
        case Op("*", factors):
            return sum(map(_degree, factors))
        case Op("/", (value, divisor)) if not _degree(divisor):
            return _degree(value)
    return math.inf
