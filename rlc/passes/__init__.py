"""IR to IR: what is done to a spec's routines before they are written. The reference does without all of it."""

from dataclasses import dataclass

from rlc import ir
from rlc.passes.checks import with_explicit_checks
from rlc.passes.expectations import with_closed_forms
from rlc.passes.exponentials import with_safe_exponentials
from rlc.passes.steps import storing, with_steps_in_a_table
from rlc.passes.termination import with_termination_guarded
from rlc.passes.tiles import with_weights
from rlc.passes.traces import Trace


@dataclass(frozen=True)
class Rewritten:
    """A spec's routines, in the nodes that lowering knows. All their expressions are total."""

    spec: ir.Spec
    routines: dict[ir.Role, ir.Routine]


def rewrite(spec: ir.Spec, defers_fold: bool = False, only: dict[ir.Role, ir.Routine] | None = None) -> Rewritten:
    """The spec's routines, or `only` these, which are in its terms."""
    trace = Trace.of(spec, defers_fold)
    routines = {}
    for role, routine in (only or spec.routines).items():
        routine = with_closed_forms(routine)
        if isinstance(spec, ir.Algorithm):  # a solver backs up only the outcomes that go on
            routine = with_termination_guarded(routine)
        routine = with_explicit_checks(with_safe_exponentials(routine, spec))
        if isinstance(spec, ir.Algorithm) and spec.steps:
            routine = storing(routine, spec.steps) if role is ir.Role.STORE else routine
            routine = with_steps_in_a_table(routine, spec.steps)
        if isinstance(spec, ir.Algorithm) and spec.tiling:
            routine = with_weights(routine, spec)
        routines[role] = trace.marked_and_folded(routine) if trace else routine
    if trace and trace.is_deferred:
        routines[ir.Role.FOLD] = ir.Routine(trace.catch_up())
    return Rewritten(spec, routines)
