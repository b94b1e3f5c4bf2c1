"""The statements that keep the clocks of an algorithm, such as `step` and `pair_visits`."""

from dataclasses import replace

from rlc import ir
from rlc.frontend.algebra import as_number, op
from rlc.ir import Read


def with_clocks_kept(spec: ir.Algorithm, is_double: bool) -> ir.Algorithm:
    """Only the clocks among its tables are kept."""
    in_use = {table.name for table in spec.tables}

    def kept(*changes: ir.Assign) -> ir.Block:
        return tuple(change for change in changes if change.entry.table in in_use)

    # Under `double`, an update begins by tossing its coin, and each member has its own pair_visits.
    coin = [let for let in spec.update[:1] if is_double and isinstance(let, ir.Let)]
    member = tuple(let.variable for let in coin)
    visit = kept(
        ir.Assign(Read("pair_visits", (*member, ir.S, ir.A)), "+", ir.ONE),
        ir.Assign(Read(ir.LAST_TRIED, (ir.S, ir.A)), "", Read("step")),
    )
    time = Read(ir.TIME)
    time_of_choice = op("+", time, as_number(ir.AHEAD)) if spec.needs_next_action else time
    return replace(
        spec,
        choice=ir.replaced(spec.choice, time, time_of_choice),
        arrive=kept(ir.Assign(Read("state_visits", (ir.S,)), "+", ir.ONE)),
        update=(*coin, *visit, *spec.update[len(coin) :]),
        tick=kept(
            ir.Assign(Read("step"), "+", ir.ONE),
            ir.Assign(Read("episode"), "+", as_number(ir.ENDED)),
            ir.Assign(time, "", ir.If(ir.ENDED, ir.ZERO, op("+", time, ir.ONE))),
            ir.Assign(Read(ir.BEGUN), "", ir.If(ir.ENDED, ir.ZERO, ir.ONE)),
        ),
    )
