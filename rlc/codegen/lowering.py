"""Expressions to lines of Python. A plain row never exists as an array: each use of one becomes a loop over actions."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from rlc import ir
from rlc.codegen.body import Body
from rlc.codegen.learner_parts import ROWS, STREAM
from rlc.codegen.module import Module, held_rows
from rlc.codegen.naming import INPUTS
from rlc.codegen.shortcuts import LEADERS, MEMOS, searched_row
from rlc.codegen.terms import AND, ATOM, CONDITIONAL, FUNCTIONS, OR, SUM, Term, literal, operation
from rlc.ir import Expr, Kind
from rlc.runtime.records import MEMO_AHEAD

VECTOR_OPERATORS = ("+", "-", "*", "/", "max", "min", "==", "<", "<=", ">", ">=")
VECTOR_FUNCTIONS = ("abs", "floor", "sqrt", "negate")
_SHORT_ROW = 8
_AT_ONCE = 32  # the clocks in one SIMD value
# For each reduction: a name for its result, its start, and the comparison by which an element replaces the result.
FOLDS = {
    "max": ("best", "-math.inf", ">"),
    "min": ("least", "math.inf", "<"),
    "sum": ("total", "0.0", ""),
    "prod": ("product", "1.0", ""),
}


class Lowering(Body, ABC):
    """The expressions of one routine. Scalars are computed once, ahead of the loops and statements that use them."""

    def __init__(self, module: Module, routine: ir.Routine) -> None:
        super().__init__(module)
        self.b = module.action  # the name in every loop over a row
        self.lets: dict[int, str] = {}
        self.held_rows = held_rows(routine, module.variant)
        self.cells: dict[str, str] = {}
        self.counters: dict[ir.Counter, str] = {}  # of the loops that are open
        # The tables that may have changed a moment ago: in this function or, with planning, in its last call.
        is_repeated = isinstance(module.spec, ir.Algorithm) and module.spec.planning
        self.just_written = ir.tables_written(routine.body) if is_repeated else set()
        is_start = routine is module.routines.get(ir.Role.START)  # which comes before the best values are first found
        self.leader_table = None if is_start else module.shortcuts.leader_table
        self._remembered = dict(module.shortcuts.remembered)
        self.words = {site: self.assign("word", f"rt.next_word({self.use(STREAM)})") for site in ir.sites([routine])}

    @property
    def width(self) -> str:
        return self.spell(self.module.width)

    @property
    def every_action(self) -> str:
        """A bit for each."""
        count = self.module.variant.n_actions or 0
        return "-1" if count == 64 else bin(2**count - 1)

    def mask(self, state: Expr) -> str:
        return self.use(self.module.mask(state))

    def allowed(self, state: Expr, action: str = "") -> Term | None:
        """The test that an action, by default that of a loop over a row, is legal; None if all are."""
        if self.module.variant.legal == "all":
            return None
        test = self.module.allowed(self.module.mask(state), self.variable(state, "state"), action)
        return Term(self.spell(test), ATOM if self.module.variant.legal == "given" else OR)

    @contextmanager
    def each_action(self, state: Expr, where: Term | None = None) -> Iterator[None]:
        """A loop over the legal actions of a state, or over those where a condition holds."""
        tests = [test for test in (self.allowed(state), where) if test]
        with self.block(f"for {self.b} in range({self.width}):"):
            if not tests:
                yield
                return
            with self.block(f"if {' and '.join(test.within(AND if tests[1:] else OR) for test in tests)}:"):
                yield

    def text(self, expr: Expr, action: str | None = None) -> str:
        return self.term(expr, action).text

    def variable(self, expr: Expr, wish: str) -> str:
        """A scalar as a name or a number."""
        term = self.term(expr)
        if term.text.isidentifier() or isinstance(expr, ir.Const):
            return term.within(ATOM)
        self.computed[expr] = self.assign(wish, term.text)
        return self.computed[expr]

    def term(self, expr: Expr, action: str | None = None) -> Term:
        """A scalar, or a row's element at `action`."""
        if expr in self.computed:
            return Term(self.computed[expr])
        if action and not expr.over:
            return Term(self.variable(expr, expr.table.lower() if isinstance(expr, ir.Read) else "term"))
        if action and expr in self.held_rows and (action == self.b or self.is_made_at_once(expr)):
            return Term(f"{self.use(self.module.variable(ROWS))}[{self.hold(expr)}, {action}]")
        if self._remembered and expr in self._remembered:
            return Term(self._recall(expr))
        match expr:
            case ir.Const(value):
                return literal(value)
            case ir.Var():
                return Term(self.use(INPUTS[expr]))
            case ir.LetVar(_, number):
                return Term(self.lets[number])
            case ir.Counter():
                return Term(self.counters[expr])
            case ir.Extent(length):
                text = self.spell(self.module.length(length))
                return Term(text, SUM if " " in text else ATOM)
            case ir.Param(name) if size := self.module.variant.known_sizes.get(ir.parameter_key(name)):
                return literal(float(size))
            case ir.Param(name):
                return Term(self.use(self.module.variable(ir.parameter_key(name))))
            case ir.ScheduleNumber(value=value):
                passed = self.module.schedule_numbers.get(expr)
                return Term(self.use(passed)) if passed else literal(value)
            case ir.Each():
                return Term(action or self.b)
            case ir.Read():
                return Term(self.entry(expr, action))
            case ir.Op(name, args):
                return operation(name, [self.term(arg, action) for arg in args], args[0].kind)
            case ir.If(condition, then, otherwise):
                test, first, second = (self.term(part, action).within(OR) for part in (condition, then, otherwise))
                return Term(f"{first} if {test} else {second}", CONDITIONAL)
            case ir.Named(name, value):
                return Term(self.variable(value, name))
            case ir.Repeat(_, value):
                return self.term(value, action)
            case ir.Uniform() | ir.Mix():
                if isinstance(expr, ir.Uniform) and self.module.variant.guesses:
                    self._guess_no_tie(expr)
                return self.term(ir.formula_of(expr), action)
            case ir.Looping():
                return self.over_loop(expr, action)
            case ir.Draw(law, _, args, each):
                word = f"rt.split({self.word(expr)}, {action})" if each else self.word(expr)
                given = [word, *(self.text(arg, action) for arg in args)]
                return Term(f"rt.{'below' if law == 'index' else law}({', '.join(given)})")
            case ir.At(row, chosen, name):
                element = self.term(row, self.variable(chosen, "action"))
                if not name or element.binds == ATOM or not self.module.variant.is_built:
                    return element  # a name helps a reader, but is evaluated even in a branch that is not taken
                self.computed[expr] = self.assign(name, element.text)
            case ir.Reduce():
                self.computed[expr] = self._reduce(expr)
            case ir.Sample():
                self.computed[expr] = self.sample(expr)
        return Term(self.computed[expr])

    def _recall(self, expr: Expr) -> str:
        """Read a slow number from its memo, which is filled first if need be."""
        remembered = self._remembered.pop(expr)  # for now, so that it is worked out below and not recalled
        memo = f"{self.use(self.module.variable(MEMOS))}[{remembered.memo}]"
        clock = self.variable(remembered.clock, "clock")
        place = f"{memo}, {clock}"
        with self.block(f"if rt.rarely(memos.lacks({place})):"):
            if remembered.looks_ahead:
                with self.block(f"for ahead in range(0, rows.unknown({MEMO_AHEAD}), {_AT_ONCE}):"):
                    clocks = self.assign("clocks", f"rows.filled({clock} + ahead, 1, {_AT_ONCE})")
                    values = self._at_each(expr, remembered.clock, clocks)
                    self.emit(f"memos.keep_ahead({memo}, {clocks}, {values})")
            else:
                self.emit(f"memos.keep({place}, {self.text(expr)})")
        self._remembered[expr] = remembered
        self.computed[expr] = self.assign(expr.name if isinstance(expr, ir.Named) else "term", f"memos.recall({place})")
        return self.computed[expr]

    def _at_each(self, expr: Expr, clock: ir.Read, clocks: str) -> str:
        """For a SIMD value of clocks."""
        if expr == clock or clock not in ir.walk([expr]):
            return clocks if expr == clock else self.text(expr)
        if isinstance(expr, ir.Named):
            return self._at_each(expr.value, clock, clocks)
        assert isinstance(expr, ir.Op)
        first, *second = (self._at_each(arg, clock, clocks) for arg in expr.args)
        if second:
            return f'rows.combine({first}, "{expr.name}", {second[0]})'
        return f"row_maths.exp({first})" if expr.name == "exp" else f'rows.apply("{expr.name}", {first})'

    def of_leaders(self, function: str, state: Expr, *further: str) -> str:
        given = self.use(self.module.variable(LEADERS)), self.text(state), *further
        return f"leaders.{function}({', '.join(given)})"

    def leader_ties(self, flags: Expr) -> str | None:
        """A bit for each action whose value is the best, if these are such flags and the bits are kept."""
        match flags:
            case ir.Op("==", (row, best)) if searched_row(best) == row and isinstance(row, ir.Read):
                return self.of_leaders("ties", row.index[0]) if row.table == self.leader_table else None
        return None

    @abstractmethod
    def sample(self, expr: ir.Sample) -> str: ...

    @abstractmethod
    def over_loop(self, expr: ir.Looping, action: str | None) -> Term: ...

    @abstractmethod
    def hold(self, row: Expr) -> int:
        """Put a row in the array for those, and give its place there."""

    def is_made_at_once(self, row: ir.Node) -> bool:
        """Whether SIMD makes this held row. Its last digits are then its own, so every use must read it."""
        match row:
            case ir.Op("exp", (exponent,)):
                return row in self.held_rows and self.is_vector(exponent)
            case ir.Draw("normal"):
                return row in self.held_rows and self.module.variant.vector_rows
        return False

    def has_own_digits(self, row: Expr) -> bool:
        """Whether SIMD has made some part of a row, which may then be added up in SIMD's order as well."""
        return any(map(self.is_made_at_once, ir.walk([row])))

    def word(self, draw: ir.Draw | ir.Sample) -> str:
        """The random word of a draw, which differs in each round of the loops around it."""
        word = self.words[draw.site]
        for counter in draw.rounds:
            word = f"rt.split({word}, {self.text(counter)})"
        return word

    def entry(self, read: ir.Read, action: str | None = None) -> str:
        if isinstance(read, ir.Cell):
            if read.table not in self.cells:
                self.cells[read.table] = self.namer.fresh(read.name)
            return self.cells[read.table]
        index = ", ".join(self.text(part, action) for part in read.index)
        return f"{self.use(self.module.table(read.table))}[{index or 0}]"

    def _guess_no_tie(self, row: ir.Uniform) -> None:
        """Leave the divisions to the rare step that has not just one candidate."""
        match ir.formula_of(row):
            case ir.If(_, ir.Named() as share, ir.Named() as rest) if share not in self.computed:
                test = f"{self.text(ir.candidates_of(row))} != 1.0"
                names = self.assign("share", "1.0"), self.assign("rest", "0.0")
                with self.block(f"if rt.rarely({test}):"):
                    self.emit(f"{', '.join(names)} = {self.text(share.value)}, {self.text(rest.value)}")
                self.computed[share], self.computed[rest] = names

    def is_vector(self, row: Expr) -> bool:
        """Whether a row is plain arithmetic on tables, which the processor can do for all actions at once."""
        if row in self.held_rows:
            return self.module.variant.vector_rows and row.kind is Kind.NUMBER
        if isinstance(row, ir.Op) and row.name in (*VECTOR_OPERATORS, *VECTOR_FUNCTIONS):
            are_numbers = all(arg.kind in (Kind.NUMBER, Kind.ACTION) for arg in row.args)
            return are_numbers and all(self.is_vector(arg) for arg in row.args if arg.over)
        if isinstance(row, ir.Op) and row.name in ("number", "not", "isfinite"):
            return self.is_vector(row.args[0])
        is_contiguous = (
            isinstance(row, ir.Read) and len(row.index) > 1 and not any(part.over for part in row.index[:-1])
        )
        return self.module.variant.vector_rows and (is_contiguous or isinstance(row, ir.Each))

    def loads_at_once(self, row: Expr) -> bool:
        """Whether that pays. The load of a row must wait until an entry just written has reached the cache."""
        is_short = (self.module.variant.n_actions or 0) <= _SHORT_ROW
        return self.is_vector(row) and not (is_short and self.just_written & ir.tables_read(row))

    def vector(self, expr: Expr) -> str:
        if not expr.over:
            return self.variable(expr if expr.kind is Kind.NUMBER else ir.Op("number", (expr,)), "term")
        if isinstance(expr, ir.Each):
            return f"rows.filled(0, 1, {self.width})"
        if isinstance(expr, ir.Op) and expr.name == "number":
            row = self.vector(expr.args[0])
            one, zero = f"rows.filled(1, 0, {self.width})", f"rows.filled(0, 0, {self.width})"
            return f"rows.select({row}, {one}, {zero})" if expr.args[0].kind is Kind.FLAG else row
        if expr in self.held_rows:
            return f"rows.load({self.use(self.module.variable(ROWS))}[{self.hold(expr)}], 0, {self.width})"
        if isinstance(expr, ir.Op) and expr.name == "not":
            return f"({self.vector(expr.args[0])} ^ {self.every_action})"
        if isinstance(expr, ir.Op) and expr.name == "isfinite":
            return f'rows.combine({self.vector(ir.Op("abs", expr.args))}, "<", math.inf)'
        if isinstance(expr, ir.Op) and expr.name in VECTOR_FUNCTIONS:
            return f'rows.apply("{expr.name}", {self.vector(expr.args[0])})'
        if isinstance(expr, ir.Op):
            return f'rows.combine({self.vector(expr.args[0])}, "{expr.name}", {self.vector(expr.args[1])})'
        assert isinstance(expr, ir.Read)
        return f"rows.load({self.entry(ir.Read(expr.table, expr.index[:-1]))}, 0, {self.width})"

    def _reduce(self, expr: ir.Reduce) -> str:
        if expr.how == "count":
            if self.module.variant.legal == "all":
                return self.assign("choices", f"float({self.width})")
            mask, state = self.mask(expr.state), self.text(expr.state)
            return self.assign("choices", f"rt.count_legal({mask}, {state}, {self.width})")
        wish, start, beats = FOLDS[expr.how]
        if (searched := searched_row(expr)) and searched.table == self.leader_table:
            return self.assign(wish, self.of_leaders("best", expr.state))
        match expr.how, expr.row:
            case "sum", ir.Op("number", (flags,)) if ties := self.leader_ties(flags):
                return self.assign(wish, f"float(rt.count_bits({ties}))")
            case "max", row if self.loads_at_once(row):
                largest = "rows.largest_or_nan" if expr.keeps_nan else "rows.largest"
                return self.assign(wish, f"{largest}({self.vector(row)})")
            case "sum", row if row.kind is Kind.NUMBER and self.loads_at_once(row) and self.has_own_digits(row):
                return self.assign(wish, f"rows.total({self.vector(row)})")
            case "sum", ir.Op("number", (flags,)) if flags.kind is Kind.FLAG and self.loads_at_once(flags):
                return self.assign(wish, f"float(rt.count_bits({self.vector(flags)}))")
        element = self.term(expr.row, self.b)
        result = self.assign(wish, start)
        with self.each_action(expr.state):
            if not beats:
                self.emit(f"{result} += {element.text}")
                return result
            value = element.text if isinstance(expr.row, ir.Read) else self.assign("x", element.text)
            if expr.keeps_nan:
                self.emit(f"{result} = {value} if math.isnan({value}) else {FUNCTIONS[expr.how]}({result}, {value})")
                return result
            with self.block(f"if {value} {beats} {result}:"):
                self.emit(f"{result} = {value}")
        return result
