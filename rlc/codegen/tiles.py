"""Loops over the tilings. A sum keeps their order, so that all ways of reading an entry give the same digits."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TypeGuard

from rlc import ir
from rlc.codegen.learner_parts import ROWS
from rlc.codegen.statements import Statements
from rlc.codegen.terms import Term
from rlc.ir import Expr


class Tiled(Statements):
    def term(self, expr: Expr, action: str | None = None) -> Term:
        if isinstance(expr, ir.Op) and expr.name == "tile":
            return Term(f"{self.module.tile_function}({', '.join(map(self.text, expr.args))})")
        return super().term(expr, action)

    @contextmanager
    def paced(self, looping: ir.Looping) -> Iterator[None]:
        with nullcontext() if looping.loop.is_over_tilings else super().paced(looping):
            yield

    def fold(self, expr: ir.Across, action: str | None) -> str:
        if not expr.loop.is_over_tilings:
            return super().fold(expr, action)
        total = self.assign("entry", "-0.0")  # adding to this changes nothing, so it costs nothing
        with self.rounds(expr):
            self.emit(f"{total} += {self.text(expr.body, action)}")
        return total

    def vector(self, expr: Expr) -> str:
        if not self._is_vector_sum(expr):
            return super().vector(expr)
        if (key := ir.Named("row", expr)) not in self.computed:
            self.hoist(expr.body)
            total = self.assign("row", f"rows.filled(-0.0, 0, {self.width})")
            with self.rounds(expr):
                self.emit(f'{total} = rows.combine({total}, "+", {self.vector(expr.body)})')
            self.computed[key] = total
        return self.computed[key]

    def hold(self, row: Expr) -> int:
        if self._is_vector_sum(row) and (key := ir.Named("held", row)) not in self.computed:
            space, place = self.use(self.module.variable(ROWS)), self.held_rows.index(row)
            self.emit(f"rows.store({space}[{place}], 0, {self.vector(row)})")
            self.computed[key] = str(place)
        return super().hold(row)

    def _is_vector_sum(self, row: Expr) -> TypeGuard[ir.Across]:
        return isinstance(row, ir.Across) and row.loop.is_over_tilings and self.is_vector(row.body)
