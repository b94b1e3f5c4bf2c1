"""What a spec names with `let`, which an estimate reports for each trial."""

from contextlib import suppress
from dataclasses import replace

from rlc import ir
from rlc.frontend.declarations import Reported
from rlc.frontend.names import Names
from rlc.frontend.scope import AT_TRANSITION, Scope
from rlc.frontend.text import Mistake


def with_definitions(names: Names, spec: ir.Algorithm) -> ir.Algorithm:
    """`spec` is complete, so a definition that needs anything more, or draws at random, is left out."""
    mistakes, definitions = len(names.report.diagnostics), {}
    top_level = {name: item for name, item in names.declared.values.items() if item.rule == "let"}
    for name, item in top_level.items():
        with suppress(Mistake, Reported):
            definitions[name] = names.expr(item.parts[1], Scope("a definition", AT_TRANSITION))
    del names.report.diagnostics[mistakes:]
    inner = (part.parts[0].text for block in names.declared.blocks for part in block.walk() if part.rule == "let")
    usable = tuple((name, value) for name, value in definitions.items() if _needs_no_more(value, spec))
    return replace(spec, definitions=usable, let_names=frozenset({*top_level, *inner, "delta", "target"}))


def _needs_no_more(value: ir.Expr, spec: ir.Algorithm) -> bool:
    needs = (node for node in ir.walk([value]) if isinstance(node, ir.Param | ir.ScheduleNumber) or node == ir.A_NEXT)
    known = [*spec.nodes, *(ir.Param(parameter.name) for parameter in spec.parameters)]
    has_tables = ir.tables_read(value) <= {table.name for table in spec.tables}
    return has_tables and not ir.sites([value]) and all(node in known for node in needs)
