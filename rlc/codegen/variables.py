"""What generated functions take. A caller knows each by its key; its name in the code is chosen last."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlc import ir
from rlc.ir import CAPACITY

Dtype = Literal["float64", "int64", "uint64", "uint32", "uint8", "bool"]


@dataclass(frozen=True)
class Variable:
    key: str  # such as "model.visited"
    wish: str  # the name that it has in the code, if that is free
    is_users: bool = False  # the name comes from the spec

    @staticmethod
    def plain(name: str) -> "Variable":
        """One that templates write out as it is."""
        return Variable(name, name)


LEGAL = Variable.plain("legal")


@dataclass(frozen=True, kw_only=True)
class Buffer(Variable):
    """An array that rlc allocates."""

    shape: tuple[ir.Size, ...]
    dtype: Dtype = "float64"
    initial: float = 0.0
    about: str = ""
    is_scratch: bool = False  # what it holds at the start of a run does not matter
    is_shared: bool = False  # all lanes use the first one's
    is_packed: bool = False  # its last axis has the points at which a likelihood is evaluated

    @property
    def grows(self) -> bool:
        return any(CAPACITY.symbols <= size.symbols for size in self.shape)

    def lengths(self, dimensions: ir.Dimensions) -> tuple[int, ...]:
        return tuple(size.value(dimensions) for size in self.shape)


def given(part: str, *names: str) -> list[Variable]:
    """Those of a part that the training loop's caller supplies."""
    return [Variable(f"{part}.{name}", name) for name in names]


def lanes_own(part: str, name: str, *shape: ir.Size | int, **details: object) -> Buffer:
    """An array of a part that each lane has."""
    return Buffer(f"{part}.{name}", name, shape=tuple(map(ir.Size.of, shape)), **details)  # type: ignore[arg-type]


def total_bytes(buffers: Iterable[Buffer], dimensions: ir.Dimensions) -> int:
    return sum(np.dtype(buffer.dtype).itemsize * math.prod(buffer.lengths(dimensions)) for buffer in buffers)


def table_key(name: str) -> str:
    return f"tables.{name}"


@dataclass(frozen=True)
class Part:
    """Variables that belong together. A template gets one as `part.field`, and all in order as `part`."""

    name: str
    variables: tuple[Variable, ...]
    template: str | None = None  # defines its functions

    def __getitem__(self, field: str) -> Variable:
        return {variable.key: variable for variable in self.variables}[f"{self.name}.{field}"]

    @property
    def buffers(self) -> list[Buffer]:
        return [variable for variable in self.variables if isinstance(variable, Buffer)]


@dataclass(frozen=True)
class Code:
    """Python text, and the variables that it reads."""

    text: str
    uses: frozenset[Variable] = frozenset()
