"""The axes of tables, and the sizes that follow from them."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

Dimensions = Mapping[str, int]  # a number for each symbol of a size, such as n_states
_Term = tuple[int, tuple[str, ...]]
_PARAMETER = "params."
FEW = 4  # members of an ensemble that are written out one by one


def parameter_key(name: str) -> str:
    """What a parameter is known by, among the symbols of sizes and among the variables of generated code."""
    return _PARAMETER + name


@dataclass(frozen=True)
class Size:
    """A whole number that is known once the problem and the parameters are.

    It is a sum of terms, each a number times some symbols. Every symbol stands for at least 1.
    """

    terms: tuple[_Term, ...]

    @classmethod
    def of(cls, value: "Size | int | str") -> "Size":
        if isinstance(value, Size):
            return value
        return _collected([(value, ()) if isinstance(value, int) else (1, (value,))])

    def __add__(self, other: "Size | int") -> "Size":
        return _collected(self.terms + Size.of(other).terms)

    def __sub__(self, other: "Size | int") -> "Size":
        return self + Size.of(other) * -1

    def __mul__(self, other: "Size | int") -> "Size":
        return _collected((m * n, x + y) for m, x in self.terms for n, y in Size.of(other).terms)

    @property
    def symbols(self) -> set[str]:
        return {symbol for _, symbols in self.terms for symbol in symbols}

    @property
    def parameters(self) -> set[str]:
        return {symbol.removeprefix(_PARAMETER) for symbol in self.symbols if symbol.startswith(_PARAMETER)}

    @property
    def is_never_negative(self) -> bool:
        return all(number > 0 for number, symbols in self.terms if symbols) and sum(n for n, _ in self.terms) >= 0

    def value(self, dimensions: Dimensions) -> int:
        return sum(number * math.prod(dimensions[symbol] for symbol in symbols) for number, symbols in self.terms)

    def spelled(self, spell: Callable[[str], str]) -> str:
        """As Python, with each symbol as `spell` gives it."""
        products = []
        for number, symbols in self.terms:
            coefficient = [] if number == 1 and symbols else [str(number)]
            products.append(" * ".join([*coefficient, *map(spell, symbols)]))
        return " + ".join(products).replace("+ -", "- ") or "0"

    def __str__(self) -> str:
        return self.spelled(lambda symbol: symbol.removeprefix(_PARAMETER))


def _collected(terms: Iterable[_Term]) -> Size:
    numbers: dict[tuple[str, ...], int] = {}
    for number, symbols in terms:
        numbers[symbols] = numbers.get(symbols, 0) + number
    return Size(tuple((number, symbols) for symbols, number in numbers.items() if number))


N_STATES, N_ACTIONS = Size.of("n_states"), Size.of("n_actions")
CAPACITY = Size.of("capacity")  # of the arrays that grow


@dataclass(frozen=True)
class Axis:
    """Any axis but STATES and ACTIONS is a range of numbers, whose `name` is its size's or, for a number, k."""

    name: str
    size: Size

    @classmethod
    def of_range(cls, size: Size | int) -> "Axis":
        size = Size.of(size)
        return cls(str(size) if size.symbols else "k", size)

    @property
    def is_range(self) -> bool:
        return self not in (STATES, ACTIONS)


STATES, ACTIONS = Axis("s", N_STATES), Axis("a", N_ACTIONS)


@dataclass(frozen=True)
class Table:
    """An array of floats. A spec declares tables, counts and inputs; rlc adds the clocks that it reads, and its trace.

    `initial` is None if the start is computed or, for an input, must be given.
    """

    name: str
    axes: tuple[Axis, ...] = ()
    initial: float | None = 0.0
    role: Literal["table", "count", "input", "clock", "trace", "unused"] = "table"
    tilings: int = 0  # if its axis of states is one of tiles

    @property
    def first_weight(self) -> float:
        """What its array is filled with."""
        return (self.initial or 0.0) / (self.tilings or 1)

    @property
    def members(self) -> Size | None:
        """A range in front makes a table an ensemble of this many."""
        return self.axes[0].size if self.axes and self.axes[0].is_range else None

    @property
    def few_members(self) -> int:
        """Their number, if it is fixed and small, and otherwise 0."""
        count = self.members.value({}) if self.members and not self.members.symbols else 0
        return count if count <= FEW else 0

    @property
    def member_axes(self) -> tuple[Axis, ...]:
        """The axes of one member of an ensemble, or of any other table."""
        return self.axes[1:] if self.members else self.axes

    @property
    def is_plain(self) -> bool:
        """Whether it, or each of its members, has the axes [s] or [s, a]."""
        return self.member_axes in ((STATES,), (STATES, ACTIONS))

    @property
    def is_learned(self) -> bool:
        return self.role in ("table", "count")

    @property
    def sizes(self) -> tuple[Size, ...]:
        """A scalar is held in an array of one entry."""
        return tuple(axis.size for axis in self.axes) or (Size.of(1),)

    def shape(self, dimensions: Dimensions) -> tuple[int, ...]:
        return tuple(size.value(dimensions) for size in self.sizes)

    def __str__(self) -> str:
        """As it is declared."""
        axes = [str(axis.size) if axis.is_range else axis.name for axis in self.axes]
        return f"{self.name}[{', '.join(axes)}]" if axes else self.name
