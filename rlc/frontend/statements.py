"""The blocks of the update and of the hooks, as typed statements."""

from dataclasses import replace

from rlc import ir
from rlc.frontend import algebra, loops
from rlc.frontend.declarations import RESERVED, assigned, refuse_reserved
from rlc.frontend.kinds import condition, number, same_state, scalar
from rlc.frontend.mistakes import Mistake, Reported
from rlc.frontend.names import Names
from rlc.frontend.parser import Syntax
from rlc.frontend.scope import Local, Scope, is_alias
from rlc.frontend.spreading import Spreading
from rlc.frontend.tables import table_declaration
from rlc.frontend.traces import without_trace
from rlc.ir import Expr, Kind


class Statements:
    def __init__(self, names: Names, spreading: Spreading | None = None) -> None:
        self.names, self._spreading = names, spreading  # only an update can spread a change over the trace

    def block(self, at: Syntax, scope: Scope, nested: bool = False) -> ir.Block:
        statements: list[ir.Statement] = []
        changed = assigned(at)
        for item in at.parts:
            inner = scope
            if name := self._new_name(item, scope):  # stays unknown, with no further message, if the line is wrong
                scope = scope.with_local(name.text, Local(None))
            with self.names.report.collecting():
                self.names.spend(item)
                match item.rule, item.parts:
                    case "let", (name, text):
                        local = self._let(name, text, inner, statements, name.text in changed)
                        scope = inner.with_local(name.text, local)
                    case "assign", (place, operator, text):
                        statements += self._assign(place, operator.text[:-1], text, inner, nested)
                    case "when", _:
                        statements.append(self._when(item, scope))
                    case "loop", (bindings, body):
                        statements += self._loop(bindings.parts, body, scope)
                    case _:
                        statements.append(_break(item, scope))
        return tuple(statements)

    def _new_name(self, item: Syntax, scope: Scope) -> Syntax | None:
        """The name that a line introduces: by `let`, or by `NAME = ...` with the `let` forgotten."""
        if item.rule == "let":
            return item.parts[0]
        if item.rule == "assign" and item.parts[0].rule == "name" and item.parts[1].text == "=":
            name, known = item.parts[0].parts[0], (*self.names.tables, *self.names.parameters.known, *scope.locals)
            return None if name.text in (*known, *RESERVED, "q") else name
        return None

    def _let(self, name: Syntax, text: Syntax, scope: Scope, statements: list[ir.Statement], changes: bool) -> Local:
        refuse_reserved(name)
        if name.text in self.names.tables:
            raise Mistake(
                name.span, f"'{name.text}' is a table or scalar", "change it without `let`, or pick a new name"
            )
        value = self.names.expr(text, scope)
        scope.gathered.named.add(name.text)
        if changes and not value.over:
            cell = ir.Cell(f"{name.text} {next(scope.gathered.numbers)}", name=name.text)
            statements.append(ir.Assign(cell, "", algebra.as_number(value)))
            return Local(cell)
        if value.over or is_alias(value) or isinstance(value, ir.Const):
            return Local(value, len(scope.gathered.writes))
        index = algebra.whole(value, self.names.sizes) if value.counters else None  # which then needs no check
        statements.append(statement := scope.gathered.let(name.text, index or value))
        return Local(statement.variable)

    def _loop(self, bindings: tuple[Syntax, ...], body: Syntax, scope: Scope) -> ir.Block:
        if not bindings:
            return self.block(body, scope, nested=True)
        breaks = any(part.rule == "word" for part in body.walk())
        if not breaks and (members := loops.written_out(self.names, bindings[0], scope)):
            refuse_reserved(bindings[0].parts[0])
            return tuple(statement for member in members for statement in self._loop(bindings[1:], body, member))
        if breaks and bindings[1:] and any(part.rule == "word" for part in _own_statements(body)):
            raise Mistake(body.span, "this `break` could leave either of two loops", "give each `for` its own block")
        loop, inner = loops.entered(self.names, bindings[0], scope)
        # A later round sees all that the body changes.
        changed = [local.value if (local := scope.locals.get(name)) else name for name in assigned(body)]
        scope.gathered.writes += [name.table if isinstance(name, ir.Cell) else str(name) for name in changed]
        if inner.step == loop.counter:  # `delta` and the like are evaluated at the start of each round
            gathered = replace(scope.gathered, opening=[], definitions={}, writes_before=len(scope.gathered.writes))
            statements = self._loop(bindings[1:], body, replace(inner, gathered=gathered, in_block=True))
            return (ir.For(loop, (*gathered.opening, *statements)),)
        return (_unless_ended([loop.state], ir.For(loop, self._loop(bindings[1:], body, inner))),)

    def _when(self, at: Syntax, scope: Scope) -> ir.When:
        text, then, otherwise = at.parts
        test: Expr = ir.TRUE
        with self.names.report.collecting():
            test = condition(scalar(self.names.expr(text, scope), text), text)
        first = self.block(then, scope, nested=True)
        if otherwise and otherwise.rule == "when":
            return ir.When(test, first, (self._when(otherwise, scope),))
        return ir.When(test, first, self.block(otherwise, scope, nested=True) if otherwise else ())

    def _assign(self, place: Syntax, operator: str, text: Syntax, scope: Scope, nested: bool) -> list[ir.Statement]:
        name, *index = place.parts
        if not operator and text.rule == "binary" and text.parts[1].text == "+" and text.parts[0].text == place.text:
            # The textbook's `Q = Q + x * E`.
            operator, text = ("+", text.parts[2]) if without_trace(text.parts[2]) else (operator, text)
        if (local := scope.locals.get(name.text)) and isinstance(local.value, ir.Cell) and not index:
            statement = _change(local.value, operator, self._value(operator, text, scope), text)
            scope.gathered.writes.append(local.value.table)
            return [statement]
        if amount := without_trace(text):
            table = self._writable(name, index, scope)
            if self._spreading is None:
                raise Mistake(place.span, "only the update can spread a change over the trace", "move this line there")
            statements = self._spreading.statements(table, place, operator, amount, scope, nested)
        else:
            value = None
            with self.names.report.collecting():
                value = self._value(operator, text, scope)
            table = self._writable(name, index, scope)
            if value is None and not index:  # a whole table may have been meant, with a trace
                raise Reported
            entry = self.names.entry(table.name, name, index, scope, writing=True)
            if value is None:
                raise Reported
            if value.over and table.axes.count(ir.ACTIONS) > 1:  # an element might read one that is written before it
                loop = loops.along(self.names, "b", ir.ACTIONS, value.over)
                value = ir.Row(loop, ir.At(value, loop.counter))
            try:
                statements = [_change(entry, operator, value, text)]
            except Mistake as mistake:
                self.names.fail(mistake, scope)
        scope.gathered.writes.append(table.name)
        skipped = "tables" if table.role == "count" else "counts"
        return [] if scope.gathered.changes == skipped else statements

    def _value(self, operator: str, text: Syntax, scope: Scope) -> Expr:
        """A state or an action can be stored, as its number."""
        value = self.names.expr(text, scope)
        return number(value, text) if operator else algebra.as_number(value)

    def _writable(self, name: Syntax, index: list[Syntax], scope: Scope) -> ir.Table:
        declaration = table_declaration(index)
        to_let = "" if index else f"let {name.text} = ...` for a value of this step, or `"
        sort, proper = self.names.meaning(name, scope, to_let + declaration)
        if sort == "table" and (table := self.names.table(proper)).role != "input":
            return table
        if sort == "table":
            fix = f"copy it into a table of your own, as in `table X{str(table).removeprefix(proper)} = {table}`"
            raise Mistake(name.span, f"'{name.text}' is an input, so the spec cannot change it", fix)
        if sort == "local" and scope.locals[proper].value is None:
            raise Reported
        what = "a parameter" if sort == "parameter" else "not a table or scalar"
        fix = f"write `{to_let}{declaration.format('x')}` for one that lasts and changes"
        raise Mistake(name.span, f"'{name.text}' is {what}, so an update cannot change it", fix)


def _change(entry: Expr, operator: str, value: Expr, text: Syntax) -> ir.Statement:
    assert isinstance(entry, ir.Read)
    same_state([entry, value], text)
    return _unless_ended(
        [*entry.index, entry.over], ir.Assign(entry, operator, value if entry.over else scalar(value, text))
    )


def _unless_ended(states: list[Expr | None], statement: ir.Statement) -> ir.Statement:
    """What would touch s' is skipped if the step terminates."""
    for terminated in dict.fromkeys(filter(None, map(ir.ending, states))):
        statement = ir.When(algebra.op("not", terminated, kind=Kind.FLAG), (statement,))
    return statement


def _break(at: Syntax, scope: Scope) -> ir.Break:
    if at.word != "break":
        fix = "put the rest of the loop in an `if`" if at.word == "continue" else "change it, as in `x += 1`"
        raise Mistake(at.span, f"'{at.text}' alone is no statement", fix)
    if not scope.rounds:
        raise Mistake(at.span, "there is no loop to leave here", "put the rest of the block in an `if`")
    return ir.Break()


def _own_statements(block: Syntax) -> list[Syntax]:
    """All in a block, but for what is in further loops."""
    inner = [part for part in block.parts if part and part.rule in ("block", "when")]
    return [*filter(None, block.parts), *(statement for part in inner for statement in _own_statements(part))]
