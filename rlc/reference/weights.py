"""Reading and changing an entry of a table, which over tiles is a sum of weights."""

from functools import lru_cache, reduce
from operator import add

from rlc import ir

Index = tuple[int, ...]
Entries = dict[Index, float]  # a whole table; a scalar has the one index ()


class Weights:
    def __init__(self, algorithm: ir.Algorithm | None = None) -> None:
        self._tiling = algorithm.tiling if algorithm else None
        tiled = [table for table in algorithm.tables if table.tilings] if algorithm else []
        self._axes = {table.name: table.axes.index(ir.STATES) for table in tiled}

    def rows(self, s: int) -> list[int]:
        return _tiles(self._tiling, s) if self._tiling else [s]

    def read(self, table: Entries, entry: ir.Read, index: Index) -> float:
        if entry.table not in self._axes:
            return table[index]
        if self._is_at_tile(entry):
            return self._k * table[index]
        return reduce(add, [table[place] for place in self._places(entry, index)])

    def assigned(self, table: Entries, entry: ir.Read, index: Index, operator: str, value: float) -> Entries:
        """The new value of each number that an assignment changes."""

        def combined(old: float, new: float) -> float:
            return ir.OPERATORS[operator](old, new) if operator else new

        if entry.table not in self._axes:
            return {index: combined(table[index], value)}
        if self._is_at_tile(entry):
            return {index: combined(table[index], value if operator in ("*", "/") else value / self._k)}
        if operator in ("+", "-"):
            return {place: combined(table[place], value / self._k) for place in self._places(entry, index)}
        old = self.read(table, entry, index)
        new = combined(old, value)
        return {place: table[place] - old / self._k + new / self._k for place in self._places(entry, index)}

    @property
    def _k(self) -> int:
        return self._tiling.tilings if self._tiling else 1

    def _is_at_tile(self, entry: ir.Read) -> bool:
        return isinstance(entry.index[self._axes[entry.table]], ir.Counter)

    def _places(self, entry: ir.Read, index: Index) -> list[Index]:
        axis = self._axes[entry.table]
        return [(*index[:axis], row, *index[axis + 1 :]) for row in self.rows(index[axis])]


@lru_cache(maxsize=4096)
def _tiles(tiling: ir.Tiling, cell: int) -> list[int]:
    return tiling.tiles(cell)
