"""A spec as the log-likelihood of given choices, with its derivatives.

plain        traces and returns as tables and loops
softmax      the usual policy for less work
scalars      rows as loops over the actions
dependence   which numbers depend on which parameters
derivatives  beside each number, its derivative by each of them
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count

from rlc import ir
from rlc.ir import Role
from rlc.passes import Rewritten, rewrite
from rlc.passes.likelihood.dependence import Dependence
from rlc.passes.likelihood.derivatives import differentiated
from rlc.passes.likelihood.details import DETAILS, noting_choice, noting_lets
from rlc.passes.likelihood.plain import plain
from rlc.passes.likelihood.scalars import FAULT, Scalars
from rlc.passes.likelihood.softmax import PRODUCT, TOTAL, with_cheaper_softmax
from rlc.passes.steps import STEPS

_ROLES = Role.START, Role.BEGIN, Role.ARRIVE, Role.STORE, Role.LEARN, Role.END, Role.TICK


@dataclass(frozen=True)
class Request:
    varied: tuple[str, ...]  # the parameters that differ from one evaluation to the next
    columns: tuple[str, ...] = ()  # the inputs that the data give for each step
    keeps_details: bool = False  # of each step, and then takes no derivatives


@dataclass(frozen=True)
class Likelihood(Rewritten):
    """ODDS adds the logarithm of the probability of a in s to TOTAL. The routines hold no rows and raise no fault."""

    details: tuple[str, ...]  # the name of each entry of DETAILS; that of a row stands once for each action
    slopes: dict[str, str]  # the table that has TOTAL's derivative by a parameter, unless that is always 0
    dependence: Dependence
    is_packed: bool  # all that depends on the varied parameters is a SIMD value, with an element for each evaluation


def likelihood_of(algorithm: ir.Algorithm, request: Request, n_actions: int) -> Likelihood:
    spec, routines, details = _scored(algorithm, n_actions if request.keeps_details else 0)
    tables, slopes = list(spec.tables), {}
    if not request.keeps_details:
        routines, derived = differentiated(routines, request.varied)
        shapes = {table.name: table.axes for table in (*tables, *_stored_steps(spec))}
        tables += [ir.Table(name, shapes[of]) for (of, _), name in derived.items() if of in shapes]
        slopes = {parameter: name for (of, parameter), name in derived.items() if of == TOTAL}
    dependence = Dependence(routines.values(), request.varied)
    is_packed = bool(request.varied) and not (request.keeps_details or dependence.steers)
    return Likelihood(replace(spec, tables=tuple(tables)), routines, details, slopes, dependence, is_packed)


def parameters_that_matter(algorithm: ir.Algorithm) -> tuple[set[str], set[str]]:
    """Those that the likelihood depends on, and those of them in which it has a slope."""
    _, routines, _ = _scored(algorithm, 0)
    names = tuple(parameter.name for parameter in algorithm.parameters)
    sloped = {parameter for of, parameter in differentiated(routines, names)[1] if of == TOTAL}
    return set(Dependence(routines.values(), names).of(ir.Read(TOTAL))), sloped


@lru_cache(maxsize=64)
def _scored(algorithm: ir.Algorithm, detailed: int) -> tuple[ir.Algorithm, dict[Role, ir.Routine], tuple[str, ...]]:
    """`detailed` is the number of actions, if details are kept."""
    details: list[str] = []
    spec = plain(noting_lets(algorithm, details, detailed) if detailed else algorithm)
    assert spec.policy is not None
    log_odds = ir.Let("log_odds", 1, ir.Op("log", (ir.At(spec.policy, ir.A),)))
    score = (log_odds, ir.Assign(ir.Read(TOTAL), "+", log_odds.variable))
    noted = noting_choice(algorithm, log_odds.variable, details, detailed) if detailed else ()
    written = {role: spec.routines[role] for role in _ROLES if role in spec.routines}
    written |= {Role.LEARN: ir.Routine(spec.update), Role.ODDS: ir.Routine((*score, *noted))}
    scalars = Scalars(algorithm, count(1))
    routines = rewrite(spec, only=written).routines
    routines = routines if detailed else with_cheaper_softmax(routines)
    routines = {role: scalars.routine(routine) for role, routine in routines.items()}
    own = [ir.Table(TOTAL), ir.Table(PRODUCT, initial=1.0), ir.Table(FAULT)]
    own += [ir.Table(DETAILS, (ir.Axis.of_range(len(details)),))] if detailed else []
    return replace(spec, tables=(*spec.tables, *own)), routines, tuple(details)


def _stored_steps(spec: ir.Algorithm) -> list[ir.Table]:
    if not spec.steps:
        return []
    axes = ir.Axis.of_range(spec.steps.window or ir.CAPACITY), ir.Axis.of_range(len(spec.steps.columns))
    return [ir.Table(STEPS, axes)]
