"""What stands between square brackets: states, actions and numbers, each checked against its axis."""

from dataclasses import replace

from rlc import ir
from rlc.frontend import algebra
from rlc.frontend.expressions import Expressions
from rlc.frontend.kinds import AXIS_KINDS, describe, same_state
from rlc.frontend.loops import mean_of_members
from rlc.frontend.mistakes import Mistake
from rlc.frontend.parser import Syntax
from rlc.frontend.scope import Scope, is_action_value
from rlc.ir import Expr, Kind

_EXAMPLES = {ir.STATES: "s or s'", ir.ACTIONS: "a, a' or an argmax"}


class Indices:
    """Those of one entry, which is written as the name `at` and then `texts`."""

    def __init__(self, checker: Expressions, at: Syntax, texts: list[Syntax], scope: Scope) -> None:
        self._checker, self._at, self._texts, self._scope = checker, at, texts, replace(scope, schedule=None)
        self._written = replace(at, text=f"{at.text}[{', '.join(text.text for text in texts)}]")

    def state(self) -> Expr:
        """The first index, of a row such as mu."""
        return self._single(ir.STATES, self._texts[0])

    def action(self) -> Expr:
        """The only index of a row."""
        if len(self._texts) > 1:
            raise Mistake(self._texts[1].span, "one index too many", "a row takes one index, an action")
        return self._single(ir.ACTIONS, self._texts[0])

    def _single(self, axis: ir.Axis, text: Syntax) -> Expr:
        return self._state_or_action(axis, self._checker.expr(text, self._scope), text, f"use {_EXAMPLES[axis]}")

    def entry(self, table: ir.Table, member: Expr | None, writing: bool) -> Expr:
        """An entry or a row. With no member named, an ensemble reads as `member`, or else as its mean."""
        texts, usage = self._texts, f"write {table}"
        if len(texts) > len(table.axes):
            raise Mistake(texts[-1].span, f"{table.name} is given too many indices", usage)
        values = self._checker.all(texts, self._scope)
        skipped = int(bool(table.members) and (not values or values[0].kind in AXIS_KINDS.values()))
        if skipped and len(texts) == len(table.axes):
            if values[-1].kind in AXIS_KINDS.values():
                raise Mistake(texts[-1].span, f"{table.name} is given too many indices", usage)
            skipped = 0
        positions = range(skipped, len(table.axes))
        index = [self._along(table, *each) for each in zip(positions, values, texts, strict=False)]
        if table.axes[skipped + len(index) :] == (ir.ACTIONS,) and (state := self._state_of_row(table, index)):
            index.append(ir.Each(state))
        if len(index) < len(positions) or (skipped and writing and member is None):
            fix = f"name the member that changes, as in {table.name}[k, ...]"
            if missing := table.axes[skipped + len(index) :]:
                is_of_states = missing[-1] == ir.STATES and not table.is_plain
                fix = f"{usage}, or loop, as in sum(... for x in states)" if is_of_states else usage
            raise Mistake(self._at.span, f"{table.name} is given too few indices", fix)
        same_state(index, self._at)
        if skipped and member is None:
            return mean_of_members(self._checker, table, index)
        return ir.Read(table.name, (member, *index) if skipped and member else tuple(index))

    def _state_of_row(self, table: ir.Table, index: list[Expr]) -> Expr | None:
        """The state whose actions are meant where the last index is left out."""
        states = [part for part in index if part.kind is Kind.STATE]
        if states:
            return states[-1]
        return self._scope.inputs.get("s") if ir.STATES not in table.axes and (index or len(table.axes) == 1) else None

    def _along(self, table: ir.Table, position: int, value: Expr, text: Syntax) -> Expr:
        axis, usage = table.axes[position], f"the axes are {table}"
        if isinstance(value, ir.Each) and axis == ir.ACTIONS:
            return value
        if not axis.is_range:
            return self._state_or_action(axis, value, text, f"use {_EXAMPLES[axis]}: {usage}")
        if value.over or value.kind in AXIS_KINDS.values():
            raise Mistake(
                text.span, f"this index is {describe(value)}, but a number below {axis.size} is needed", usage
            )
        count = None if axis.size.symbols else axis.size.value({})
        fixed = algebra.fold(value, {})
        if fixed is not None and not (0 <= fixed < (count or ir.MAX_RANGE) and fixed % 1 == 0):
            problem = f"has no member {fixed:g}" if position == 0 else f"has no index {fixed:g} here"
            fix = f"its {'members' if position == 0 else 'indices here'} are 0 to {axis.size - 1}"
            raise Mistake(text.span, f"{table.name} {problem}", fix)
        if index := self._in_range(value if fixed is None else ir.Const(fixed), axis):
            return index
        self._check_reach(table, axis, value, text)
        return self._checker.guard(self._written, self._scope).member(algebra.as_number(value), table, position)

    def _check_reach(self, table: ir.Table, axis: ir.Axis, value: Expr, text: Syntax) -> None:
        """Refuse a draw that will pass the end of an axis, and a counter that runs over another of the table's axes."""
        if not (bounds := ir.bounds_of(value)):
            return
        source = self._scope.gathered.lets.get(value.number) if isinstance(value, ir.LetVar) else value
        if isinstance(source, ir.Draw) and (bounds.most - axis.size).is_never_negative:
            problem = f"this index runs to {bounds.most}, but {table.name} has {axis.size} members"
            raise Mistake(text.span, problem, f"draw it with random_index({axis.size})")
        if isinstance(value, ir.Counter) and bounds.most + 1 in [other.size for other in table.axes if other != axis]:
            problem = f"this index runs over {bounds.most + 1}, but here {table.name} has the size {axis.size}"
            raise Mistake(text.span, problem, f"the axes are {table}")

    def _state_or_action(self, axis: ir.Axis, value: Expr, text: Syntax, fix: str) -> Expr:
        kind = AXIS_KINDS[axis]
        if value.kind is kind and not value.over:
            return value
        is_a_value = value == ir.R or isinstance(value, ir.Discount) or is_action_value(value, self._scope)
        if value.over or value.kind in AXIS_KINDS.values() or is_a_value:
            raise Mistake(text.span, f"this index is {describe(value)}, but {kind.value} is needed", fix)
        fixed = algebra.fold(value, {})
        if fixed is not None and not (fixed >= 0 and fixed % 1 == 0):
            raise Mistake(text.span, f"{fixed:g} is not the number of {kind.value}", "count from 0, in whole numbers")
        if index := self._in_range(value, axis):
            return ir.Const(index.value, kind) if isinstance(index, ir.Const) else ir.Op("position", (index,), kind)
        return self._checker.guard(self._written, self._scope).numbered(algebra.as_number(value), axis)

    def _in_range(self, value: Expr, axis: ir.Axis) -> Expr | None:
        """A number as a whole one, if it is sure to lie along the axis."""
        index = algebra.whole(value, self._checker.sizes)
        bounds = ir.bounds_of(index) if index else None
        fits = bounds and bounds.least.is_never_negative and (axis.size - 1 - bounds.most).is_never_negative
        return index if fits else None
