"""What a spec names with `let`, which an estimate reports for each trial."""

from contextlib import suppress
from dataclasses import replace

from rlc import ir
from rlc.frontend.mistakes import Mistake, Reported
from rlc.frontend.names import Names
from rlc.frontend.scope import AT_TRANSITION, Scope


def with_definitions(names: Names, spec: ir.Algorithm) -> ir.Algorithm:
    """`spec` is complete, so a definition that needs anything more, or draws at random, is left out."""
    mistakes, definitions = len(names.report.diagnostics), {}
    top_level = {name: item for name, item in names.declared.values.items() if item.rule == "let"}
    for name, item in top_level.items():
        with suppress(Mistake, Reported):
            definitions[name] = names.expr(item.parts[1], Scope("a definition", AT_TRANSITION))
    del names.report.diagnostics[mistakes:]
    inner = (part.parts[0].text for block in names.declared.blocks for part in block.walk() if part.rule == "let")
    known = {*spec.nodes, *(ir.Param(each.name) for each in spec.parameters), *(each.name for each in spec.tables)}
    usable = tuple(item for item in definitions.items() if _needs(item[1]) <= known and not ir.sites([item[1]]))
    return replace(spec, definitions=usable, let_names=frozenset({*top_level, *inner, "delta", "target"}))


def _needs(value: ir.Expr) -> set[ir.Node | str]:
    """Its parameters, a' if it reads that, and the names of its tables."""
    given = (node for node in ir.walk([value]) if isinstance(node, ir.Param | ir.ScheduleNumber) or node == ir.A_NEXT)
    return {*given, *ir.tables_read(value)}
