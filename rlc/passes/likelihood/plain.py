"""Traces and returns as plain tables and loops, which have derivatives as any other statement does."""

from collections.abc import Iterator
from dataclasses import replace

from rlc import ir
from rlc.ir import Expr, Kind, Op, Read
from rlc.passes.traces import TRACE

_WAITING, _HELD, _RETURNS, _UPDATED = "steps waiting", "held steps", "held returns", "updated already"
_FIRST = ir.Const(0, Kind.INDEX)


def plain(algorithm: ir.Algorithm) -> ir.Algorithm:
    numbers, tables = ir.Routine(algorithm.update).new_numbers(), list(algorithm.tables)
    update = algorithm.update
    if spread := algorithm.spread:
        tables.append(trace := ir.Table(TRACE, algorithm.table(spread.entry.table).member_axes))
        update = tuple(new for old in update for new in (_spread(old, trace, numbers) if old is spread else [old]))
    if algorithm.returns:
        steps = ir.Axis.of_range(ir.CAPACITY)
        tables += [ir.Table(_WAITING), ir.Table(_HELD, (steps, ir.Axis.of_range(3))), ir.Table(_RETURNS, (steps,))]
        if algorithm.returns.first_visit:
            tables.append(ir.Table(_UPDATED, (ir.STATES, ir.ACTIONS)))
        update = _delayed(algorithm, algorithm.returns, numbers)
    return replace(algorithm, tables=tuple(tables), update=update, returns=None, error=None)


def _each(counter: ir.Counter, stop: Expr, *body: ir.Statement, backward: bool = False) -> ir.For:
    return ir.For(ir.Loop(counter, _FIRST, stop, backward=backward), body)


def _spread(spread: ir.Statement, trace: ir.Table, numbers: Iterator[int]) -> Iterator[ir.Statement]:
    assert isinstance(spread, ir.Spread)
    axes = len(trace.axes)
    here = Read(TRACE, spread.entry.index[-axes:])
    values = spread.amount, ir.replaced(spread.mark, ir.Eligibility(), here), spread.decay, *spread.entry.index[:-axes]
    lets = [ir.Let("spread", next(numbers), value) for value in values]
    amount, mark, decay, *member = lets
    yield from lets
    state, action = ir.Counter("x", -1, Kind.STATE), ir.Counter("c", -2, Kind.ACTION)
    if spread.clears and axes == 2:
        yield _each(action, ir.Extent(ir.N_ACTIONS), ir.Assign(Read(TRACE, (ir.S, action)), "", ir.ZERO))
    yield ir.Assign(here, "", mark.variable)
    entry = Read(TRACE, (state, action)[:axes])
    changed = Read(spread.entry.table, (*(let.variable for let in member), *entry.index))
    body = ir.Assign(changed, "+", Op("*", (entry, amount.variable))), ir.Assign(entry, "*", decay.variable)
    yield _each(
        state, ir.Extent(ir.N_STATES), *([_each(action, ir.Extent(ir.N_ACTIONS), *body)] if axes == 2 else body)
    )


def _delayed(algorithm: ir.Algorithm, returns: ir.Returns, numbers: Iterator[int]) -> ir.Block:
    """As `Returns` says."""

    def let(name: str, value: Expr) -> ir.Let:
        return ir.Let(name, next(numbers), value)

    def held(step: Expr, column: int) -> Read:
        return Read(_HELD, (step, ir.Const(column, Kind.INDEX)))

    def whole(value: Expr, kind: Kind = Kind.INDEX) -> Expr:
        return Op("position", (value,), kind)

    def number(value: Expr) -> Expr:
        return Op("number", (value,))

    waiting, k, rest = Read(_WAITING), ir.Counter("k", -3), ir.Cell("return 0", name="G")
    keep = [ir.Assign(held(whole(waiting), i), "", x) for i, x in enumerate((number(ir.S), number(ir.A), ir.R))]
    length, due = let("length", whole(waiting)), let("due", whole(ir.If(ir.ENDED, waiting, ir.ONE)))
    gamma = let("gamma", returns.gamma)
    back = (
        ir.Assign(rest, "", Op("+", (held(k, 2), Op("*", (gamma.variable, rest))))),
        ir.Assign(Read(_RETURNS, (k,)), "", rest),
    )

    s, a = let("s", whole(held(k, 0), Kind.STATE)), let("a", whole(held(k, 1), Kind.ACTION))
    time = Op("+", (Read(ir.TIME), Op("-", (Op("+", (number(k), ir.ONE)), waiting))))
    update = ir.Routine(algorithm.update)
    for old, new in ((ir.S, s.variable), (ir.A, a.variable), (ir.G, Read(_RETURNS, (k,))), (ir.OWN_TIME, time)):
        update = ir.replaced(update, old, new)
    learn = [_each(k, due.variable, s, a, *update.body)]
    if returns.first_visit:
        mark = Read(_UPDATED, (s.variable, a.variable if algorithm.first_visit_by_pair else _FIRST))
        once = ir.When(Op("==", (mark, ir.ZERO), Kind.FLAG), (ir.Assign(mark, "", ir.ONE), *update.body))
        learn = [_each(k, due.variable, s, a, once), _each(k, due.variable, s, a, ir.Assign(mark, "", ir.ZERO))]

    later = Op("+", (k, due.variable), Kind.INDEX)
    left = Op("-", (length.variable, due.variable), Kind.INDEX)
    let_go = _each(k, left, *(ir.Assign(held(k, i), "", held(later, i)) for i in range(3)))
    is_due = (
        Op("or", (ir.ENDED, Op(">=", (waiting, returns.steps), Kind.FLAG)), Kind.FLAG) if returns.steps else ir.ENDED
    )
    work = length, due, gamma, ir.Assign(rest, "", returns.bootstrap), _each(k, length.variable, *back, backward=True)
    finish = let_go, ir.Assign(waiting, "", number(left))
    return *keep, ir.Assign(waiting, "+", ir.ONE), ir.When(is_due, (*work, *learn, *finish))
