"""Loops along the last axis of tables, whose rounds are independent, taken a stretch of entries at a time.

Left to itself, the compiler writes out short loops one entry at a time, and gives up where two rows may be the same.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from rlc import ir
from rlc.codegen.learner_parts import FAULT
from rlc.codegen.loops import Loops
from rlc.codegen.lowering import FOLDS, VECTOR_FUNCTIONS, VECTOR_OPERATORS
from rlc.codegen.simd_forms import flag_of, spelled_out
from rlc.codegen.terms import ATOM
from rlc.ir import Expr, Kind

_LONGEST, _SHORTEST = 16, 8  # a stretch, and a loop that gains by them
_MOST_WRITTEN_OUT = 8  # stretches
_BITWISE = {"and": "&", "or": "|"}
_SPELLED_OUT = ("!=", "not", "number", "flushed", "is_outside", "isnan", "isfinite")
_LAWS = ("uniform", "normal", "gamma")  # those that SIMD can draw


class Stretches(Loops):
    def fold(self, expr: ir.Across, action: str | None) -> str:
        stretch = _Stretch(self, expr, action)
        if not (expr.how == "sum" and stretch.length and stretch.varies(expr.body) and stretch.fits(expr.body)):
            return super().fold(expr, action)
        with self.paced(expr):
            totals = []
            for width, start in stretch.parts():
                sums = self.assign("sums", f"rows.filled(0.0, 0, {width})")
                totals.append(sums)
                with stretch.each(width, start):
                    self.emit(f'{sums} = rows.combine({sums}, "+", {stretch.row(expr.body)})')
            return self.assign("total", " + ".join(f"rows.total({sums})" for sums in totals))

    def fault_if(self, test: str, fault: ir.Fault) -> None:
        with self.block(f"if rt.rarely({test}):"):
            if self.module.variant.notes_faults:
                self.emit(f"episodes.note_fault({self.use(FAULT)}, {self.module.spec.fault_number(fault)})")
            else:
                self.emit(f"raise ValueError({str(fault)!r})")

    def in_stretches(self, statement: ir.For, run: Callable[[ir.Block], None]) -> bool:
        """Write a loop so, if it can be. `run` writes the statements that are the same in each round."""
        stretch = _Stretch(self, statement, None)
        if not stretch.length or not all(map(stretch.admits, statement.body)):
            return False
        varying = [inner for inner in statement.body if stretch.varies(inner)]
        run(tuple(inner for inner in statement.body if inner not in varying))
        stretch.hoist(varying)
        with self.paced(statement):
            for part in stretch.parts():
                with stretch.each(*part):
                    stretch.run(varying, self.fault_if)
        self.forget(lambda expr: stretch.written & ir.tables_read(expr))
        return True


class _Stretch:
    """One loop. A value that varies along it is a SIMD value; a condition that varies has a bit for each entry."""

    def __init__(self, code: Loops, looping: ir.Looping, action: str | None) -> None:
        loop, nodes = looping.loop, list(ir.walk([looping]))
        self._code, self._counter, self._action = code, loop.counter, action
        self.written = ir.tables_written(looping.body) if isinstance(looping, ir.For) else set()
        self._tables = [node.table for node in nodes if isinstance(node, ir.Read)]  # one for each mention
        self._lets: dict[int, str] = {}  # those that vary
        self._start, self._width = "0", 0  # of the stretch that is being written
        variant = code.module.variant
        self.length = 0  # unless it is known, and long enough
        match loop.first, loop.stop:
            case ir.Const(0), ir.Extent(size) if size.symbols <= variant.known_sizes.keys():
                self.length = size.value(variant.known_sizes)
            case ir.Const(0), ir.Const(count):
                self.length = int(count)
        draws = any(isinstance(node, ir.Draw) and self._counter in node.rounds for node in nodes)
        if self.length < (2 if draws else _SHORTEST) or loop.state or variant.template != "train":
            self.length = 0

    def varies(self, node: ir.Node) -> bool:
        has_lets = any(isinstance(part, ir.LetVar) and part.number in self._lets for part in ir.walk([node]))
        return has_lets or self._counter in node.counters or bool(self.written & ir.tables_read(node))

    def admits(self, statement: ir.Statement) -> bool:
        match statement:
            case ir.Let(_, number, value) if self.varies(value):
                self._lets[number] = ""
                return value.kind in (Kind.NUMBER, Kind.FLAG) and self.fits(value)
            case ir.Assign(entry, _, value):
                return not entry.over and (self.fits(entry) or self._scatters(entry)) and self.fits(value)
            case ir.Require(violated):
                return self.fits(violated)
        return isinstance(statement, ir.Let)

    def _scatters(self, entry: ir.Read) -> bool:
        """Whether its last index is computed, in a table that the loop has no other use for."""
        match entry.index:
            case (*row, ir.Op("member", (place, _))):
                return self._tables.count(entry.table) == 1 and not any(map(self.varies, row)) and self.fits(place)
        return False

    def fits(self, expr: Expr) -> bool:
        """Whether SIMD can compute it, with no round reading what another writes."""
        match expr:
            case _ if not self.varies(expr):
                return True
            case ir.Read(_, (*row, last)):
                return self._counter in (last, *_positioned(last)) and not any(map(self.varies, row))
            case ir.Op(name, args):
                is_known = name in (*VECTOR_OPERATORS, *VECTOR_FUNCTIONS, *_BITWISE, *_SPELLED_OUT)
                compares_flags = name in ("==", "!=") and args[0].kind is Kind.FLAG
                return is_known and not compares_flags and all(map(self.fits, args))
            case ir.If(condition, then, otherwise):
                return expr.kind is not Kind.FLAG and all(map(self.fits, (condition, then, otherwise)))
            case ir.Named(_, value):
                return self.fits(value)
            case ir.Across(loop, body):
                return not (self.varies(loop) or expr.over) and self.fits(body)
            case ir.Draw(law, _, args, None, (*_, last)):
                return law in _LAWS and last == self._counter and all(map(self.fits, args))
        return isinstance(expr, ir.Counter | ir.LetVar)

    def hoist(self, nodes: Iterable[ir.Node]) -> None:
        for node in nodes:
            if self.varies(node):
                self.hoist(node.children)
            else:
                self._code.hoist(node)

    def parts(self) -> list[tuple[int, range]]:
        """The width and the starts of the whole stretches, and those of the rest."""
        whole = self.length - self.length % _LONGEST
        parts = (_LONGEST, range(0, whole, _LONGEST)), (self.length - whole, range(whole, self.length, _LONGEST))
        return [(width, starts) for width, starts in parts if starts]

    @contextmanager
    def each(self, width: int, starts: range) -> Iterator[None]:
        self._width, self._start = width, str(starts[0])
        if len(starts) == 1:
            yield
            return
        stop = starts.stop if len(starts) <= _MOST_WRITTEN_OUT else f"rows.unknown({starts.stop})"
        with (
            self._code.counter_name(self._counter.name) as self._start,
            self._code.block(f"for {self._start} in range(0, {stop}, {starts.step}):"),
        ):
            yield

    def run(self, statements: list[ir.Statement], require: Callable[[str, ir.Fault], None]) -> None:
        for statement in statements:
            match statement:
                case ir.Let(name, number, value):
                    text = self._bits(value) if value.kind is Kind.FLAG else self.row(value)
                    self._lets[number] = self._code.assign(name, text)
                case ir.Require(violated, fault):
                    require(f"{self._bits(violated)} & {2**self._width - 1:#x} != 0", fault)
                case ir.Assign(entry, operator, value) if self._scatters(entry):
                    places, array = self.row(entry.index[-1]), self._array(entry)
                    self._code.emit(f'rows.scatter({array}, {places}, "{operator}", {self.row(value)})')
                case ir.Assign(entry, operator, value):
                    new = self.row(ir.Op(operator, (entry, value)) if operator else value)
                    self._code.emit(f"rows.store({self._array(entry)}, {self._start}, {new})")

    def _array(self, entry: ir.Read) -> str:
        table = self._code.use(self._code.module.table(entry.table))
        return self._code.entry(ir.Read(entry.table, entry.index[:-1]), self._action) if entry.index[1:] else table

    def row(self, expr: Expr) -> str:
        match expr:
            case _ if not self.varies(expr):
                return f"rows.filled({self._code.text(expr, self._action)}, 0, {self._width})"
            case ir.Counter():
                return f"rows.filled({self._start}, 1, {self._width})"
            case ir.LetVar(_, number):
                return self._lets[number]
            case ir.Read():
                return f"rows.load({self._array(expr)}, {self._start}, {self._width})"
            case ir.Op("number" | "flushed") if simpler := spelled_out(expr):
                return self.row(simpler)
            case ir.Op("member", (value, _) as args):  # `scatter` rounds it down
                return self.row(ir.If(flag_of("is_outside", *args), ir.ZERO, value))
            case ir.Named(_, value):
                return self.row(value)
            case ir.If(condition, then, otherwise):
                return f"rows.select({self._bits(condition)}, {self.row(then)}, {self.row(otherwise)})"
            case ir.Across():
                return self._folded(expr)
            case ir.Draw(law, _, args, _, rounds):
                word = self._code.word(replace(expr, rounds=rounds[:-1]))
                return f"row_maths.{law}({word}, {', '.join(map(self.row, (self._counter, *args)))})"
            case ir.Op(name, (value,)):
                return f'rows.apply("{name}", {self.row(value)})'
        assert isinstance(expr, ir.Op)
        return f'rows.combine({self.row(expr.args[0])}, "{expr.name}", {self.row(expr.args[1])})'

    def _folded(self, expr: ir.Across) -> str:
        """An inner loop, taken for all the entries at once."""
        wish, start, _ = FOLDS[expr.how]
        operator = {"sum": "+", "prod": "*"}.get(expr.how, expr.how)
        result = self._code.assign(wish, f"rows.filled({start}, 0, {self._width})")
        with self._code.rounds(expr):
            self._code.emit(f'{result} = rows.combine({result}, "{operator}", {self.row(expr.body)})')
        return result

    def _bits(self, flag: Expr) -> str:
        match flag:
            case _ if not self.varies(flag):
                return f"-int({self._code.term(flag, self._action).within(ATOM)})"
            case ir.Named(_, value):
                return self._bits(value)
            case ir.Op("not", (value,)):
                return f"~{self._bits(value)}"
            case ir.Op("isnan" | "isfinite" | "is_outside") if simpler := spelled_out(flag):
                return self._bits(simpler)
            case ir.Op("!=", args):
                return f"~{self.row(ir.Op('==', args))}"
            case ir.Op("and" | "or" as name, (first, second)):
                return f"({self._bits(first)} {_BITWISE[name]} {self._bits(second)})"
        return self.row(flag)


def _positioned(index: Expr) -> tuple[Expr, ...]:
    return index.args if isinstance(index, ir.Op) and index.name == "position" else ()
