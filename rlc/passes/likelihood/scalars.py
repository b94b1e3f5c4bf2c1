"""Rows and reductions as loops over the actions, so that every expression is one number, made of plain operations."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from rlc import ir
from rlc.ir import Expr, Kind, Op, Read

FAULT = "last fault"  # 1 + its number. No table of a spec can have this name
_FOLDS = {"max": ("max", -math.inf), "min": ("min", math.inf), "sum": ("+", -0.0), "prod": ("*", 1.0)}
_LEAVES = ir.Const | ir.Var | ir.Param | ir.ScheduleNumber | ir.Extent | ir.Counter


class Scalars:
    """Lets get new `numbers`, so none is shared between routines. A row that is used twice is kept in a cell."""

    def __init__(self, spec: ir.Spec, numbers: Iterator[int]) -> None:
        self._spec, self._numbers = spec, numbers
        self._out: list[ir.Statement] = []
        self._known: dict[Expr, Expr] = {}  # the let of a scalar, or the cell of a row
        self._lets: dict[int, Expr] = {}
        self._uses = Counter[ir.Node]()

    def routine(self, routine: ir.Routine) -> ir.Routine:
        self._known, self._uses = {}, Counter()
        self._count(routine)
        with self._block() as body:
            self._run(routine.body)
        return ir.Routine(tuple(body))

    def _count(self, node: ir.Node) -> None:
        self._uses[node] += 1
        if self._uses[node] == 1:
            for child in node.children:
                self._count(child)

    @contextmanager
    def _block(self) -> Iterator[list[ir.Statement]]:
        """What is worked out in it is forgotten after it."""
        outer, known, self._out = self._out, dict(self._known), []
        yield self._out
        self._out, self._known = outer, {key: value for key, value in self._known.items() if known.get(key) is value}

    @contextmanager
    def _rounds(self, loop: ir.Loop) -> Iterator[None]:
        head = loop.map(self._element)
        with self._block() as body:
            self._known = {key: value for key, value in self._known.items() if loop.counter not in key.counters}
            yield
        self._out.append(ir.For(head, tuple(body)))

    def _over_actions(self, state: Expr | None) -> ir.Loop:
        counter = ir.Counter("c", -10 - next(self._numbers), Kind.ACTION)
        return ir.Loop(counter, ir.Const(0, Kind.INDEX), ir.Extent(ir.N_ACTIONS), state)

    def _forget(self, tables: set[str]) -> None:
        self._known = {key: value for key, value in self._known.items() if not tables & ir.tables_read(key)}

    def _run(self, block: ir.Block) -> None:
        for statement in block:
            match statement:
                case ir.Let(name, number, value):
                    self._lets[number] = self._let(name, self._element(value))
                case ir.Assign(entry, operator, value):
                    self._assign(entry, operator, value)
                    self._forget({entry.table})
                case ir.When(condition, then, otherwise):
                    test = self._element(condition)
                    self._out.append(ir.When(test, self._nested(then), self._nested(otherwise)))
                case ir.For(loop, body):
                    self._forget(ir.tables_written(body))
                    with self._rounds(loop):
                        self._run(body)
                case ir.Require(_, fault) if str(fault) not in map(str, self._spec.faults):
                    pass  # that of a definition which is only reported
                case ir.Require(violated, fault):
                    note = ir.Assign(Read(FAULT), "", ir.Const(1.0 + self._spec.fault_number(fault)))
                    test = self._element(violated)
                    self._out.append(ir.When(test, (note,)))
                case _:
                    self._out.append(statement)

    def _nested(self, block: ir.Block) -> ir.Block:
        with self._block() as body:
            self._run(block)
        return tuple(body)

    def _assign(self, entry: Read, operator: str, value: Expr) -> None:
        if not entry.over:
            change = ir.Assign(entry.map(self._element), operator, self._element(value))
            self._out.append(change)
            return
        for part in (*entry.index, value):
            self._prepare(part)
        with self._rounds(loop := self._over_actions(entry.over)):
            place = entry.map(lambda part: self._element(part, loop.counter))
            change = ir.Assign(place, operator, self._element(value, loop.counter))
            self._out.append(change)

    def _let(self, name: str, value: Expr) -> Expr:
        if isinstance(value, _LEAVES | ir.LetVar):
            return value
        self._out.append(let := ir.Let(name, next(self._numbers), value))
        return let.variable

    def _named(self, name: str, scalar: Expr) -> Expr:
        self._known[scalar] = self._let(name, self._element(scalar))
        return self._known[scalar]

    def _prepare(self, expr: Expr) -> None:
        """Work out all of a row that is the same for each action, or is kept, before a loop over them opens."""
        if expr in self._known:
            return
        if not expr.over:
            self._named("term", expr)
        elif self._is_worth_holding(expr):
            self._hold(expr)
        else:
            self._prepare_parts(expr)

    def _prepare_parts(self, row: Expr) -> None:
        if isinstance(row, ir.Uniform | ir.Mix):
            self._prepare(ir.formula_of(row))
        elif not isinstance(row, ir.Looping):
            for part in row.children:
                assert isinstance(part, Expr)
                self._prepare(part)

    def _is_worth_holding(self, row: Expr) -> bool:
        is_repeated = self._uses[row] > 1 and isinstance(row, Op | ir.If) and row.kind is Kind.NUMBER
        return is_repeated or isinstance(row, ir.Looping) or (self._branches(row) and row.kind is Kind.NUMBER)

    def _branches(self, expr: Expr) -> bool:
        """Whether it is a choice between parts that take loops, of which only one should be worked out."""
        if not isinstance(expr, ir.If) or expr.condition.over:
            return False
        return any(isinstance(node, ir.Reduce | ir.Looping) for node in ir.walk([expr.then, expr.otherwise]))

    def _hold(self, row: Expr) -> None:
        self._fill(cell := ir.Cell(f"row of {next(self._numbers)}", name="row"), row)
        self._known[row] = cell

    def _fill(self, cell: ir.Cell, row: Expr) -> None:
        if isinstance(row, ir.If) and self._branches(row):
            test = self._element(row.condition)
            with self._block() as then:
                self._fill(cell, row.then)
            with self._block() as otherwise:
                self._fill(cell, row.otherwise)
            self._out.append(ir.When(test, tuple(then), tuple(otherwise)))
            return
        if row.over and row not in self._known:
            self._prepare_parts(row)
        else:
            self._prepare(row)
        with self._rounds(loop := self._over_actions(None)):
            change = ir.Assign(replace(cell, index=(loop.counter,)), "", self._element(row, loop.counter))
            self._out.append(change)

    def _element(self, expr: Expr, action: Expr | None = None) -> Expr:
        """A scalar, or a row's element at an action."""
        if known := self._known.get(expr):
            return replace(known, index=(action,)) if isinstance(known, Read) and action else known
        match expr:
            case ir.LetVar(_, number):
                return self._lets.get(number, expr)
            case ir.Each():
                assert action is not None
                return action
            case ir.Named(name, value):
                return self._named(name, value)
            case ir.Repeat(_, value):
                return self._element(value)
            case ir.Uniform() | ir.Mix():
                return self._element(ir.formula_of(expr), action)
            case ir.At(row, chosen):
                return self._element(row, self._named("action", chosen))
            case ir.Row(loop, body):
                assert action is not None
                return self._element(ir.replaced(body, loop.counter, action))
            case ir.Reduce(row, how, keeps_nan):
                terms = ir.ONE if how == "count" else row
                self._prepare(terms)
                loop = self._over_actions(expr.state)
                self._known[expr] = self._folded(loop, terms, loop.counter, how.replace("count", "sum"), keeps_nan)
                return self._known[expr]
            case ir.Across(loop, body, how):
                folded = self._folded(loop, body, action, how)
                return folded if expr.over else self._known.setdefault(expr, folded)
            case ir.If(condition, then, otherwise) if (
                not expr.over and expr.kind is Kind.NUMBER and self._branches(expr)
            ):
                result = self._cell("either", ir.ZERO)
                self._run((ir.When(condition, (ir.Assign(result, "", then),), (ir.Assign(result, "", otherwise),)),))
                return self._known.setdefault(expr, self._let("either", result))
        return expr.map(lambda part: self._element(part, action))

    def _cell(self, name: str, first: Expr) -> ir.Cell:
        cell = ir.Cell(f"{name} of {next(self._numbers)}", name=name)
        self._out.append(ir.Assign(cell, "", first))
        return cell

    def _folded(self, loop: ir.Loop, terms: Expr, action: Expr | None, how: str, keeps_nan: bool = False) -> Expr:
        operator, start = _FOLDS[how]
        result = self._cell("total" if how in ("sum", "prod") else "extreme", ir.Const(start))
        with self._rounds(loop):
            term = self._let("term", self._element(terms, action))
            folded = Op(operator, (result, term))
            self._out.append(
                ir.Assign(result, "", ir.If(Op("isnan", (term,), Kind.FLAG), term, folded) if keeps_nan else folded)
            )
        return self._let(result.name, result)
