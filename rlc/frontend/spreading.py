"""`Q += x * E`, and the marks and decay of the trace that go with it."""

from dataclasses import replace

from rlc import ir
from rlc.frontend import algebra
from rlc.frontend.clauses import Clause
from rlc.frontend.kinds import number, scalar
from rlc.frontend.loops import each_entry
from rlc.frontend.mistakes import Mistake, Reported
from rlc.frontend.names import Names
from rlc.frontend.parser import Syntax, name_at
from rlc.frontend.scope import Scope
from rlc.ir import Expr


class Spreading:
    """For one update, whose scope is `scope`."""

    def __init__(self, names: Names, scope: Scope) -> None:
        self._names, self._scope, self._clause = names, scope, names.clauses.trace
        self._table = names.tables.get("E")  # if the trace is a plain one
        self.is_used = self._table is not None

    def statements(
        self, table: ir.Table, place: Syntax, operator: str, text: Syntax, scope: Scope, nested: bool
    ) -> list[ir.Statement]:
        """`text` is the amount that is spread."""
        name, *index = place.parts
        if (nested or operator != "+") and not (self._table and operator in ("+", "-") and not scope.step):
            fix = "write one `Q += ... * E`, outside any `if` or `for`"
            raise Mistake(place.span, "the trace can be used once a step, with +=", fix)
        self.is_used = True
        if self._clause is None:
            raise Mistake(name.span, "this spec has no trace E", "add a clause such as `trace: accumulating`")
        if not table.is_plain or (self._table and table.member_axes != self._table.axes):
            shape = self._table or "[s] or [s, a]"
            fix = "change it in a loop that reads the trace, as in `for x in states { ... E[x] ... }`"
            raise Mistake(name.span, f"the trace is {shape}, so it cannot change all of {table}", fix)
        if len(index) > len(table.axes) - len(table.member_axes):
            fix = f"write `{table.name} += ... * E`, with no state or action"
            raise Mistake(name.span, "a trace changes a whole table over states", fix)
        here = [name_at(axis.name, name.span) for axis in table.member_axes]
        entry = self._names.entry(table.name, name, [*index, *here], scope, writing=True)
        assert isinstance(entry, ir.Read)
        if scope.gathered.changes == "tables":
            return [ir.Assign(entry, "+", self._names.single_number(text, scope))]
        if self._table:
            return self._over_all_entries(entry, operator, self._names.single_number(text, scope), len(here))
        clause = self._clause
        amount, mark, decay = self._names.report.each(
            lambda: self._names.single_number(text, scope),
            lambda: self._mark(clause, ir.Eligibility()),
            lambda: self._decay(clause),
        )
        return [
            ir.Spread(
                entry, amount, mark, self._scope.gathered.before_update("decay", decay), "clearing" in clause.options
            )
        ]

    def _over_all_entries(self, entry: ir.Read, operator: str, amount: Expr, axes: int) -> list[ir.Statement]:
        assert self._table is not None
        change = self._scope.gathered.let("change", amount)
        member = [self._scope.gathered.let("member", index) for index in entry.index[:-axes]]

        def spread(*place: Expr) -> ir.Statement:
            target = ir.Read(entry.table, (*(let.variable for let in member), *place))
            return ir.Assign(target, operator, algebra.op("*", change.variable, ir.Read("E", place)))

        return [change, *member, each_entry(self._names, self._table.axes, spread)]

    def around(self, body: ir.Block) -> ir.Block:
        """A plain trace is marked before the update's first statement, and decays after its last."""
        if not (self._table and self._clause):
            return body
        if self._names.clauses.planning:
            fix = "use E only in one `Q += ... * E`, or remove the planning"
            raise Mistake(self._clause.at.span, "a planned step has no trace to read", fix)
        here = ir.Read("E", (ir.S, ir.A)[: len(self._table.axes)])
        mark = self._scope.gathered.before_update("marked", self._mark(self._clause, here))
        decay = self._scope.gathered.before_update("decay", self._decay(self._clause))
        clears = "clearing" in self._clause.options and len(here.index) == 2
        clearing = [each_entry(self._names, (ir.ACTIONS,), _cleared)] if clears else []

        def faded(*place: Expr) -> ir.Statement:
            return ir.Assign(
                ir.Read("E", place), "", algebra.op("flushed", algebra.op("*", decay, ir.Read("E", place)))
            )

        return (*clearing, ir.Assign(here, "", mark), *body, each_entry(self._names, self._table.axes, faded))

    def _mark(self, trace: Clause, eligibility: Expr) -> Expr:
        if trace.body is None:
            raise Reported
        scope = replace(self._scope, inputs={**self._scope.inputs, "E": eligibility})
        return number(scalar(self._names.preset_or_expression(("trace",), trace.body, scope), trace.body), trace.body)

    def _decay(self, trace: Clause) -> Expr:
        own, scope = trace.options.get("decay"), replace(self._scope, learner=None, in_block=False)
        decay = self._names.single_number(own, scope) if own else self._names.default(scope, trace.at, "decay")
        if watkins := trace.options.get("watkins"):
            decay = ir.If(self._names.default(scope, watkins, "watkins"), decay, ir.ZERO)
        return ir.If(ir.ENDED, ir.ZERO, decay)


def _cleared(action: Expr) -> ir.Statement:
    return ir.Assign(ir.Read("E", (ir.S, action)), "", ir.ZERO)
