"""Specs that are well typed but cannot be what was meant: a line with no effect, or a term counted twice."""

import difflib
from collections.abc import Iterator

from rlc import ir
from rlc.frontend.backups import counted_twice
from rlc.frontend.declarations import prelude
from rlc.frontend.mistakes import Mistake
from rlc.frontend.names import PROVIDED, Names
from rlc.frontend.parser import Syntax
from rlc.frontend.scope import AT_TRANSITION, Local, Scope

_USES = {
    "lambda": "add a trace, as in `trace: accumulating`",
    "epsilon": "explore with `policy: epsilon_greedy`",
    "temperature": "add `policy: softmax`",
    "theta": "add `planning: 10, prioritized`",
    "n": "write `lookahead: 4` in its place",
    "replay": "write `planning: 10, replay 1000` in its place",
    "planning": "write `planning: 10` in its place",
}


def check_intent(names: Names, spec: ir.Spec | None) -> None:
    """`spec` is None if it has other mistakes. What is unused is then not known.

    A saved agent's spec has passed the checks of its own edition, and a setting may leave a parameter unused.
    """
    if names.edition == ir.EDITION:
        mistakes = list(counted_twice(names, spec))
        mistakes += [] if _may_correct_returns(names) else _uncorrected_return(names)
        if spec:
            mistakes += [*_idle_clauses(names), *_idle_names(names), *_idle_tables(names, spec)]
            mistakes += [] if names.settings else _idle_parameters(names, spec)
        names.report.diagnostics += [mistake.diagnostic for mistake in mistakes]
    _check_unused_definitions(names)


def _may_correct_returns(names: Names) -> bool:
    """Whether the update looks at the steps that make up a return."""
    parts = names.clauses.update.walk() if names.clauses.update else ()
    return any(part.rule == "binding" and "steps" in part.parts[1].word for part in parts)


def _uncorrected_return(names: Names) -> Iterator[Mistake]:
    clauses = names.clauses
    if clauses.delayed and clauses.target and (under := clauses.target.under):
        behaviour = clauses.policy.body.word if clauses.policy and clauses.policy.body else "epsilon_greedy"
        if under.word != behaviour:
            message = "a return adds up what the behaviour policy earns, so it cannot estimate another policy's values"
            fix = "remove `under ...`; or correct the return in a loop over `steps`, as off_policy_n_step_sarsa does"
            if not clauses.monte_carlo:
                fix += "; or, for an uncorrected return, write the target out, as in `sum(greedy(Q[s']) * Q[s'])`"
            yield Mistake(under.span, message, fix)


def _idle_parameters(names: Names, spec: ir.Spec) -> Iterator[Mistake]:
    read = spec.parameters_read | ({"gamma"} if isinstance(spec, ir.Solver) and not spec.is_average else set())
    standard = [name for name in names.parameters.used if name not in names.declared.values]
    for name, item in names.declared.values.items():
        if item.rule == "param" and name not in read:
            fix = f"{_USES.get(name, 'use it')}, or remove this line"
            if name not in _USES and (meant := difflib.get_close_matches(name.lower(), standard, n=1, cutoff=0.6)):
                fix = f"did you mean '{meant[0]}'?"
            yield Mistake(item.parts[0].span, f"nothing uses the parameter '{name}'", fix)


def _idle_tables(names: Names, spec: ir.Spec) -> Iterator[Mistake]:
    """A table may be a given one, which users fill. A count cannot, and nor can a Q that is no part of the values."""
    if not isinstance(spec, ir.Algorithm):
        return
    for name, table in names.tables.items():
        if table and table.role == "input" and name not in spec.inputs:
            at = names.declared.values[name].parts[1]
            use = "write `target: expectation under pi[s]`" if name == "pi" else "use it"
            yield Mistake(at.span, f"nothing reads the input {name}", f"{use}, or remove this line")
    for table in spec.unwritten:
        declared = names.declared.values.get(table.name)
        if table.role == "count" and declared:
            fix = f"count in the update, as in `{table} += 1`"
            yield Mistake(declared.parts[1].span, f"the count {table.name} is read, but nothing changes it", fix)
        elif table.name == "Q" and "Q" not in ir.tables_read(spec.value) and names.clauses.update:
            fix = "read the values that the spec learns, as in value[s'], or change Q in the update"
            yield Mistake(names.clauses.update.span, "this spec reads Q, but nothing changes it", fix)


def _idle_clauses(names: Names) -> Iterator[Mistake]:
    clauses, used = names.clauses, names.used
    target = clauses.target
    if target and "target" not in used and not (target.under and "pi" in used):
        fix = "use `delta` or `target` in the update, or remove this line"
        yield Mistake(target.at.span, "the update never uses this target", fix)
    elif target and target.under and "pi" not in used:
        yield Mistake(target.under.span, "nothing uses the target policy pi", "write `expectation under ...`")
    elif target and target.double and "other" not in used and not clauses.update and _reads_only_learner(names):
        fix = "let one table choose and the other evaluate, as in `double other[s', argmax(Q[s'])]`"
        yield Mistake(target.double.span, "this double target never reads the other table", fix)
    if clauses.solve and clauses.policy and not used & {"pi", "mu"}:
        yield Mistake(clauses.policy.at.span, "the solver never uses this policy", "add `target: expectation`")


def _reads_only_learner(names: Names) -> bool:
    reads = [node for node in ir.walk(filter(None, [names.first_target])) if isinstance(node, ir.Read)]
    return not any(read.table == "Q" and isinstance(read.index[0], ir.Const) for read in reads)


def _idle_names(names: Names) -> Iterator[Mistake]:
    """An unused definition is harmless, unless it was meant to take the place of a standard one."""
    for name, item in names.declared.values.items():
        at = item.parts[0]
        if item.rule == "let" and name not in names.lets_used and name in PROVIDED:
            yield Mistake(at.span, f"nothing uses this '{name}': presets keep their own", "use it in `update { ... }`")
    for name, item in names.declared.functions.items():
        if name not in names.called and name in _standard_functions():
            fix = f"call {name}(...) where you want it, or remove it"
            yield Mistake(item.parts[0].span, f"nothing calls this '{name}': presets keep their own", fix)


def _standard_functions() -> set[str]:
    """Those of the prelude, and those that it calls."""
    bodies = [*prelude().functions.values(), *prelude().presets.values()]
    return {*prelude().functions, *(at.parts[0].text for body in bodies for at in body.walk() if at.rule == "call")}


def _check_unused_definitions(names: Names) -> None:
    """What a spec only defines must still be right."""
    learner = ir.Const(0, ir.Kind.INDEX) if names.clauses.double else None
    anywhere = Scope("a definition", {**AT_TRANSITION, "G": ir.G}, learner=learner, first_step=ir.ZERO)
    for name, item in names.declared.values.items():
        with names.report.collecting():
            if item.rule == "let" and name not in names.lets_used:
                names.expr(item.parts[1], anywhere)
            elif name in names.parameters.schedules and name not in names.parameters.used:
                names.parameters.read(name, item, anywhere)
    for name, item in names.declared.functions.items():
        formals: tuple[Syntax, ...] = item.parts[1].parts if item.parts[1] else ()
        scope = anywhere
        for formal in formals:  # of unknown kinds, so only the parts of the body that do not use them are checked
            scope = scope.with_local(formal.text, Local(None))
        with names.report.collecting():
            if name not in names.called:
                names.expr(item.parts[2], scope)
