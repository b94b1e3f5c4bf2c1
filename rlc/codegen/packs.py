"""A likelihood's routines at several points at once. A condition that differs among them has a bit for each."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rlc import ir
from rlc.codegen.lowering import VECTOR_FUNCTIONS, VECTOR_OPERATORS
from rlc.codegen.module import Module
from rlc.codegen.simd_forms import flag_of, spelled_out
from rlc.codegen.statements import Statements
from rlc.codegen.terms import ATOM, Term, operation
from rlc.ir import Expr, Kind, Op
from rlc.runtime.records import PACK

_CALLS = {"exp": "row_maths.exp", "^": "packs.power", "%": "packs.remainder"}
_CALLS |= {name: f"packs.{name}" for name in ("log", "tanh", "erf")}


class Packed(Statements):
    """Both sides of a branch on such a condition run, and each changes only the points that take it."""

    def __init__(self, module: Module, routine: ir.Routine) -> None:
        super().__init__(module, routine)
        assert module.likelihood
        self._likelihood = module.likelihood
        self._taken = ""  # the bits of the points that the statements are for
        self.namer.taken.add("packs")
        for cell in {node.table: node for node in ir.walk([routine]) if isinstance(node, ir.Cell)}.values():
            zero = self._pack(ir.ZERO).text if self._varies(cell) else "0.0"
            if cell.index:
                self.emit(f"{super().entry(cell)} = packs.room({zero}, {self.width})")
            elif self._varies(cell):
                self.emit(f"{super().entry(cell)} = {zero}")

    def entry(self, read: ir.Read, action: str | None = None) -> str:
        is_row = isinstance(read, ir.Cell) and read.index
        return super().entry(read) + (f"[{self.text(read.index[0])}]" if is_row else "")

    def _varies(self, expr: Expr) -> bool:
        return self._likelihood.is_packed and bool(self._likelihood.dependence.of(expr))

    @contextmanager
    def paced(self, looping: ir.Looping) -> Iterator[None]:
        with nullcontext() if looping.loop.counter.kind is Kind.ACTION else super().paced(looping):
            yield

    def run(self, block: ir.Block) -> None:
        for statement in block:
            match statement:
                case ir.Assign(entry, operator, value) if self._varies(entry):
                    place, new = self.entry(entry), self._pack(Op(operator, (entry, value)) if operator else value).text
                    self.emit(f"{place} = {f'rows.select({self._taken}, {new}, {place})' if self._taken else new}")
                case ir.When(condition, then, otherwise) if self._varies(condition):
                    outer, holds = self._taken, self.assign("holds", self.text(condition))
                    for bits, branch in ((holds, then), (f"~{holds}", otherwise)):
                        self._taken = f"{outer} & {bits}" if outer else bits
                        self.run(branch)
                    self._taken = outer
                case _:
                    super().run((statement,))

    def _pack(self, expr: Expr) -> Term:
        """A number or a condition in the form of one that varies."""
        if self._varies(expr):
            return self.term(expr)
        if expr.kind is Kind.FLAG:
            return Term(f"-int({self.text(expr)})")
        return Term(f"rows.filled({self.text(expr)}, 0, {PACK})")

    def term(self, expr: Expr, action: str | None = None) -> Term:
        if not isinstance(expr, Op | ir.If) or not self._varies(expr):
            return super().term(expr, action)
        if simpler := _simpler(expr):
            return self._pack(simpler)
        match expr:
            case ir.If(condition, then, otherwise):
                test, first, second = self.term(condition), self._pack(then).text, self._pack(otherwise).text
                if self._varies(condition):
                    return Term(f"rows.select({test.text}, {first}, {second})")
                return Term(f"({first} if {test.within(ATOM)} else {second})")
            case Op("+" | "-" | "*" | "/" as name, args):
                return operation(name, list(map(self.term, args)), Kind.NUMBER)
            case Op("and" | "or" as name, args):
                return Term(f"({(' & ' if name == 'and' else ' | ').join(self._pack(arg).text for arg in args)})")
            case Op("not", (flag,)):
                return Term(f"~{self.text(flag)}")
            case Op(name, (left, right)) if name in VECTOR_OPERATORS:
                return Term(f'rows.combine({self.text(left)}, "{name}", {self.text(right)})')
            case Op(name, (value,)) if name in VECTOR_FUNCTIONS:
                return Term(f'rows.apply("{name}", {self.text(value)})')
        assert isinstance(expr, Op)
        return Term(f"{_CALLS[expr.name]}({', '.join(self._pack(arg).text for arg in expr.args)})")


def _simpler(expr: Expr) -> Expr | None:
    """The same in operations that SIMD has, if it needs that."""
    match expr:
        case ir.If(condition, then, otherwise) if expr.kind is Kind.FLAG:
            return flag_of("or", flag_of("and", condition, then), flag_of("and", flag_of("not", condition), otherwise))
        case Op("==" | "!=" as name, args) if args[0].kind is Kind.FLAG:
            return flag_of(name, *(Op("number", (arg,)) for arg in args))
        case Op("!=", args):
            return flag_of("not", flag_of("==", *args))
        case Op("weighed", (factor, power)):
            return ir.If(flag_of("==", factor, ir.ZERO), ir.ZERO, Op("*", (factor, power)))
        case Op("^", (base, ir.Const(2.0))):
            return Op("*", (base, base))
    return spelled_out(expr)
