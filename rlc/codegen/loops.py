"""A spec's own loops as loops of Python."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rlc import ir
from rlc.codegen.learner_parts import ROWS, WORK
from rlc.codegen.lowering import FOLDS, Lowering
from rlc.codegen.module import Module
from rlc.codegen.terms import FUNCTIONS, PRODUCT, Term
from rlc.ir import Expr, Kind

_FIRST, _ONE = ir.Const(0, Kind.INDEX), ir.Const(1, Kind.INDEX)
_TERMS_IN_A_SIMPLE_ROUND = 20
_BRIEF, _SHORT = 1000, 1_000_000  # simple rounds that need no count, and that need no stop


class Loops(Lowering):
    def __init__(self, module: Module, routine: ir.Routine) -> None:
        super().__init__(module, routine)
        self._is_counted = False  # whether the work of the loops that open now has been counted
        self._free_names: dict[str, list[str]] = {}  # of counters whose loops are over

    @contextmanager
    def counting(self, counter: ir.Counter, name: str) -> Iterator[None]:
        """While a counter is this variable."""
        outer = dict(self.counters)
        self.counters[counter] = name
        self.forget(lambda expr: counter in expr.counters)
        yield
        self.forget(lambda expr: counter in expr.counters)
        self.counters = outer

    @contextmanager
    def counter_name(self, wish: str) -> Iterator[str]:
        free = self._free_names.setdefault(wish, [])
        name = free.pop() if free else self.namer.fresh(wish)
        yield name
        free.append(name)

    @contextmanager
    def rounds(self, looping: ir.Looping, changes: frozenset[str] = frozenset()) -> Iterator[None]:
        """The body of a loop, which `changes` some tables."""
        loop = looping.loop
        with ExitStack() as blocks:
            uses_b = self.b in self.counters.values() or any(isinstance(n, Expr) and n.over for n in ir.walk([looping]))
            is_b = loop.counter.name == self.b and not uses_b
            name = self.b if is_b else blocks.enter_context(self.counter_name(loop.counter.name))
            allowed, ends = self.allowed(loop.state, name) if loop.state else None, self._ends(looping)
            blocks.enter_context(self.paced(looping))
            self.forget(lambda expr: changes & ir.tables_read(expr))
            self.just_written |= changes
            blocks.enter_context(self.block(f"for {name} in range({ends}):"))
            if allowed:
                blocks.enter_context(self.block(f"if {allowed.text}:"))
            with self.counting(loop.counter, name):
                yield

    def _ends(self, looping: ir.Looping) -> str:
        loop = looping.loop
        if not loop.backward:
            stop = f"rows.unknown({self.text(loop.stop)})" if self._hides_length(looping) else self.text(loop.stop)
            return stop if loop.first == _FIRST else f"{self.text(loop.first)}, {stop}"
        last, before = (self.text(_less_one(end)) for end in (loop.stop, loop.first))
        return f"{last}, {before}, -1"

    def _hides_length(self, looping: ir.Looping) -> bool:
        """The compiler would write out a long nest of simple loops whole, which takes it many seconds."""
        is_nest = isinstance(looping, ir.For) and any(isinstance(node, ir.For) for node in ir.walk(looping.body))
        return is_nest and self.module.variant.template == "train" and _BRIEF < self._work(looping) < math.inf

    @contextmanager
    def paced(self, looping: ir.Looping) -> Iterator[None]:
        """Count a loop's work: all of it at once, if it is known to be short."""
        was_counted, work = self._is_counted, self._work(looping)
        is_short = work <= _SHORT
        is_negligible = work <= _BRIEF and not self.counters
        if not (was_counted or is_negligible) and (is_short or looping.loop.counter.kind is not Kind.ACTION):
            self.emit(f"rt.pace({self.use(WORK)}, {math.ceil(work) if is_short else self._own_work(looping)})")
        self._is_counted = was_counted or is_short
        yield
        self._is_counted = was_counted

    def _work(self, node: ir.Node) -> float:
        """In simple rounds; infinite if some length is not known."""
        known, own = self.module.variant.known_sizes, 1 / _TERMS_IN_A_SIMPLE_ROUND + sum(map(self._work, node.children))
        if isinstance(node, ir.Looping):
            bounds = node.loop.counter.bounds
            length = bounds.most - bounds.least + 1 if bounds else None
            if node.loop.is_over_steps and isinstance(spec := self.module.spec, ir.Algorithm) and spec.steps:
                length = spec.steps.window
            return own * max(1, length.value(known)) if length and length.symbols <= known.keys() else math.inf
        return own * known.get("n_actions", 1) if isinstance(node, ir.OfRow) else own

    def _own_work(self, looping: ir.Looping) -> str:
        """That of a loop, with the loops over actions in it."""
        loop, inside = looping.loop, list(ir.walk(looping.children[1:]))
        length = loop.stop if loop.first == _FIRST else ir.Op("-", (loop.stop, loop.first), Kind.INDEX)
        counters = [node.counter for node in inside if isinstance(node, ir.Loop)]
        has_rows = any(isinstance(node, ir.Each) for node in inside)
        factors = [self.term(length).within(PRODUCT)]
        factors += [self.width] if has_rows or any(counter.kind is Kind.ACTION for counter in counters) else []
        factors += [str(weight)] if (weight := len(inside) // _TERMS_IN_A_SIMPLE_ROUND) > 1 else []
        return " * ".join(factors)

    def hoist(self, node: ir.Node) -> None:
        """Compute the reductions and draws that are the same in all rounds of the loops which are about to open."""
        is_costly = isinstance(node, ir.Reduce | ir.Sample | ir.Looping | ir.Draw)
        if is_costly and isinstance(node, Expr) and not node.over and node.counters <= self.counters.keys():
            self.variable(node, "term")
        elif isinstance(node, Expr) and self.is_made_at_once(node) and node.counters <= self.counters.keys():
            self.hold(node)
        else:
            for child in node.children:
                self.hoist(child)

    def hold(self, row: Expr) -> int:
        place = self.held_rows.index(row)
        if (key := ir.Named("held", row)) not in self.computed:
            space = self.use(self.module.variable(ROWS))
            for child in row.children:
                self.hoist(child)
            if not self.is_made_at_once(row):
                with self.counter_name("c") as action, self.block(f"for {action} in range({self.width}):"):
                    self.emit(f"{space}[{place}, {action}] = {self.text(row, action)}")
            elif isinstance(row, ir.Draw):
                drawn = f"row_maths.normal({self.word(row)}, rows.filled(0, 1, {self.width}))"
                self.emit(f"rows.store({space}[{place}], 0, {drawn})")
            else:
                assert isinstance(row, ir.Op)
                self.emit(f"rows.store({space}[{place}], 0, row_maths.exp({self.vector(row.args[0])}))")
            self.computed[key] = str(place)
        return place

    def take_as_held(self, row: Expr) -> None:
        """An earlier function has put it in its place."""
        self.computed[ir.Named("held", row)] = str(self.held_rows.index(row))

    def over_loop(self, expr: ir.Looping, action: str | None) -> Term:
        """A scalar, or the element of a row at an action that is known here."""
        assert isinstance(expr, ir.Row | ir.Across | ir.Pick)
        if isinstance(expr, ir.Row):
            assert action is not None
            with self.counting(expr.loop.counter, action):
                return self.term(expr.body)
        for child in expr.children:
            self.hoist(child)
        result = self.fold(expr, action) if isinstance(expr, ir.Across) else self._pick(expr)
        if not expr.over:
            self.computed[expr] = result
        return Term(result)

    def fold(self, expr: ir.Across, action: str | None) -> str:
        result = self.assign(*FOLDS[expr.how][:2])
        with self.rounds(expr):
            element = self.text(expr.body, action)
            if expr.how in ("max", "min"):
                self.emit(f"{result} = {FUNCTIONS[expr.how]}({result}, {element})")
            elif expr.how == "prod" or expr.loop.state:
                self.emit(f"{result} {'*' if expr.how == 'prod' else '+'}= {element}")
            else:
                self.emit(f"{result} = rt.add({result}, {element})")
        return result

    def _pick(self, expr: ir.Pick) -> str:
        pick, best, total = self.assign("pick", "0"), self.assign("best", "-math.inf"), self.assign("total", "0.0")
        with self.rounds(expr):
            rank, weight = self.variable(expr.rank, "rank"), self.variable(expr.weight, "weight")
            with self.block(f"if {rank} > {best}:"):
                self.emit(f"{best}, {total} = {rank}, 0.0")
            with self.block(f"if {rank} == {best}:"):
                self.emit(f"{total} += {weight}")
                with self.block(f"if {self.text(expr.draw)} * {total} < {weight}:"):
                    self.emit(f"{pick} = {self.text(expr.loop.counter)}")
        return pick


def _less_one(end: Expr) -> Expr:
    match end:
        case ir.Const(value):
            return ir.Const(value - 1, Kind.INDEX)
        case ir.Op("+", (last, one)) if one == _ONE:
            return last
    return ir.Op("-", (end, _ONE), Kind.INDEX)
