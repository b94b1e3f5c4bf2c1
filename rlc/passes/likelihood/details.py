"""What is kept of each step for an export: its probability, the values before it, and the spec's lets."""

from collections.abc import Iterator
from dataclasses import replace

from rlc import ir
from rlc.ir import Expr, Kind

DETAILS = "step details"  # no table of a spec can have this name
LOG_ODDS, VALUES = "log probability", "value of"  # nor can a let have these


def noting_choice(algorithm: ir.Algorithm, log_odds: Expr, names: list[str], n_actions: int) -> ir.Block:
    """What is known when the action is chosen. Each of these functions adds to `names`."""
    known = [(name, value) for name, value in algorithm.definitions if _is_of_state(value)]
    values = [(LOG_ODDS, log_odds), (VALUES, algorithm.value), *known]
    return tuple(note for name, value in values for note in _noted(name, value, names, n_actions))


def noting_lets(algorithm: ir.Algorithm, names: list[str], n_actions: int) -> ir.Algorithm:
    """The lets of an update that comes with its step, outside its loops, and the definitions that it does not use."""
    if algorithm.returns:
        return algorithm
    with_choice = {name for name, value in algorithm.definitions if _is_of_state(value)}

    def noting(block: ir.Block) -> Iterator[ir.Statement]:
        for statement in block:
            is_branch = isinstance(statement, ir.When)
            yield ir.with_blocks(statement, noting, lambda part: part) if is_branch else statement
            match statement:
                case ir.Let(name) if name in algorithm.let_names - with_choice:
                    yield from _noted(name, statement.variable, names, n_actions)
                case ir.Assign(ir.Cell() as cell):
                    yield from _noted(cell.name, cell, names, n_actions)

    update = tuple(noting(algorithm.update))
    others = [(name, value) for name, value in algorithm.definitions if name not in (*with_choice, *names)]
    first = [note for name, value in others for note in _noted(name, value, names, n_actions)]
    return replace(algorithm, update=(*first, *update))


def _is_of_state(value: Expr) -> bool:
    return all(node == ir.S for node in ir.walk([value]) if isinstance(node, ir.Var))


def _noted(name: str, value: Expr, names: list[str], n_actions: int) -> Iterator[ir.Statement]:
    if name not in names:
        names += [name] * (n_actions if value.over else 1)
    numbers = value if value.kind is Kind.NUMBER else ir.Op("number", (value,))
    elements = [ir.At(numbers, ir.Const(b, Kind.ACTION)) for b in range(n_actions)] if value.over else [numbers]
    for place, element in enumerate(elements[: names.count(name)], names.index(name)):
        yield ir.Assign(ir.Read(DETAILS, (ir.Const(place, Kind.INDEX),)), "", element)
