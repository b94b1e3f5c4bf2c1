"""A spec's `check:` lines. They run on the reference, and so test the equation and not its translation."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from hypothesis import strategies as st

from rlc import ir
from rlc.project import configure, load, shipped_specs
from rlc.project.specs import LOCAL_SPECS, tell_if_hiding
from rlc.reference import Learner, SplitMix64, state_value
from rlc.support.diagnostics import Diagnostic, SpecError, suggest
from rlc.verification import optimality
from rlc.verification.cases import Walk, spell, spell_entry
from rlc.verification.comparison import Comparison, Violation, has_diverged, is_close, magnitude
from rlc.verification.search import Check, at_step
from rlc.verification.stepping import learn, numbered
from rlc.verification.strategies import walks

EXAMPLE_TOLERANCE = 1e-6  # so that six digits are enough to write
EXAMPLE_DRAWS = 32


def checks(spec: ir.Spec) -> Iterator[Check]:
    for claim in spec.claims:
        about = f"line {claim.span.line}, {claim.text.partition(':')[2].strip()}"
        own, fixed = _set(spec, dict(claim.settings))
        if isinstance(claim, ir.Equals):
            other = _set(_other(spec, claim), dict(own.schedules) | fixed)[0]
            alike: Callable[..., None] = _learns_alike if isinstance(own, ir.Algorithm) else _solves_alike
            yield Check("claims", about, walks(own, fixed, masked=True, next_actions=True), partial(alike, own, other))
        elif isinstance(claim, ir.Example):
            assert isinstance(own, ir.Algorithm)
            yield Check("claims", about, st.just(_walk(own, claim)), partial(_works_out, own, claim))
        else:
            yield Check("claims", about, optimality.cases(own, fixed), partial(optimality.is_fixed_point, own), cost=2)


def _set(spec: ir.Spec, settings: dict[str, float | str] | dict[str, float]) -> tuple[ir.Spec, dict[str, float]]:
    """The spec under those of the settings that it has, and those among them that are numbers."""
    configured = configure(spec, {name: value for name, value in settings.items() if name in spec.defaults})
    inputs = {name: float(value) for name, value in settings.items() if name in spec.inputs}
    return configured.spec, inputs | {name: value for name, value in configured.numbers.items() if name in settings}


def _other(spec: ir.Spec, claim: ir.Equals) -> ir.Spec:
    """The spec that a claim names: a file beside this one, or else a shipped one."""
    folder = Path(spec.path).parent if Path(spec.path).is_file() else LOCAL_SPECS  # a built module has no file
    siblings = {path.stem: path for path in folder.glob("*.rlc")}
    known = shipped_specs() | siblings
    if claim.other not in known:
        problem = f"there is no spec '{claim.other}' beside this one or among the shipped", suggest(claim.other, known)
    elif type(other := load(known[claim.other])) is not type(spec):
        problem = "a solver and a learner cannot be compared", "claim `fixed point optimal` instead"
    elif isinstance(spec, ir.Solver) and isinstance(other, ir.Solver) and spec.is_average != other.is_average:
        problem = "average and discounted values cannot be compared", "claim `fixed point optimal` instead"
    elif known[claim.other].resolve() != Path(spec.path).resolve():
        tell_if_hiding(known[claim.other])
        return other
    elif claim.other in shipped_specs() and shipped_specs()[claim.other].resolve() != Path(spec.path).resolve():
        return load(shipped_specs()[claim.other])  # a user's own version of a shipped spec
    else:
        problem = "a spec always equals itself", "name another spec"
    raise SpecError(spec.path, spec.source, [Diagnostic(claim.span, *problem)])


def _solves_alike(own: ir.Solver, other: ir.Solver, case: Walk) -> None:
    compare = Comparison(f"in {own.name}", f"in {other.name}")
    for s, row in optimality.rows(case).items():
        found, expected = (state_value(spec, row, case.numbers(spec)) for spec in (own, other))
        compare.close("target", found, {(s,): expected})


def _learns_alike(own: ir.Algorithm, other: ir.Algorithm, walk: Walk) -> None:
    """From the same values and transitions, and with the same coins, both come to the same q."""
    first, second = (replace(walk, q0=None).learner(algorithm, 0) for algorithm in (own, other))
    _start_alike(first, second, walk)
    compare = Comparison(f"in {own.name}", f"in {other.name}")
    for number, begins, step in numbered(walk):
        with at_step(number):
            for learner in (first, second):
                learner.words = SplitMix64(1000 * walk.seed + number)
                learn(learner, step, begins)
            if has_diverged(first) and has_diverged(second):
                return
            expected = {(s, a): q for (s, a), q in second.values().items() if walk.legal[s][a]}
            compare.close("q", [q for (s, a), q in first.values().items() if walk.legal[s][a]], expected)
        for name in first.tables.keys() & second.tables.keys():
            _round_alike(first.tables[name], second.tables[name])


def _start_alike(first: Learner, second: Learner, walk: Walk) -> None:
    """Give the walk's values, or else the first's start, to the tables that take q0, if both can hold them."""
    tables = [learner.algorithm.q0_table for learner in (first, second)]
    if len({(table.member_axes, table.role) for table in tables}) > 1 or tables[0].role != "table":
        return
    own = np.reshape(list(first.tables[tables[0].name].values()), tables[0].shape(first.dimensions))
    q0 = own if walk.q0 is None else np.array(walk.q0)
    if tables[0].members and tables[0].members != tables[1].members:
        q0 = q0[0]
    for learner, table in zip((first, second), tables, strict=True):
        entries = learner.tables[table.name]
        entries.update(zip(entries, np.resize(q0, len(entries)).tolist(), strict=True))


def _round_alike(entries: dict[tuple[int, ...], float], others: dict[tuple[int, ...], float]) -> None:
    """Make values that differ only by rounding equal, lest they break a later tie in two ways."""
    scale = magnitude(entries)
    for index in entries.keys() & others.keys():
        if is_close(entries[index], others[index], scale):
            others[index] = entries[index]


def _cells(entry: ir.Entry) -> list[tuple[tuple[int, ...], float]]:
    return [((*entry.index, b) if entry.is_row else entry.index, value) for b, value in enumerate(entry.values)]


def _walk(algorithm: ir.Algorithm, example: ir.Example) -> Walk:
    """The example's steps, among as many states and actions as it mentions."""
    states = [state for step in example.steps for state in (step.s, step.s_next)]
    actions = [action or 0 for step in example.steps for action in (step.a, step.a_next)]
    for entry in (*example.given, *example.expected):
        table = algorithm.table(entry.table)
        for index, _ in _cells(entry):
            states += [place for place, axis in zip(index, table.axes, strict=True) if axis == ir.STATES]
            actions += [place for place, axis in zip(index, table.axes, strict=True) if axis == ir.ACTIONS]
    legal = [[True] * (1 + max(actions)) for _ in range(1 + max(states))]
    params = {p.name: dict(example.settings).get(p.name, p.default) for p in algorithm.parameters}
    inputs = {name: value for name, value in example.settings if name in algorithm.inputs}
    return Walk(params, legal, algorithm.q0_table.name, (), None, 0, list(example.steps), inputs=inputs)


def _after(algorithm: ir.Algorithm, example: ir.Example, walk: Walk, seed: int) -> Learner:
    learner = walk.learner(algorithm, seed, starts=False)
    for entry in (*example.given, *example.expected):
        if outside := dict(_cells(entry)).keys() - learner.tables[entry.table].keys():
            index = min(outside)
            raise Violation(f"the example has {spell_entry(entry.table, index)}, which is past the end of that table")
    try:
        _give(learner, example)  # a start may read an input
        learner.start()
        _give(learner, example)
        ended, s = True, 0
        for step in walk.steps:
            learn(learner, step, begins=ended or step.s != s)
            ended, s = step.terminated or step.truncated, step.s_next
    except ir.FaultError as error:
        raise Violation(f"the example stops at {error}") from None
    return learner


def _give(learner: Learner, example: ir.Example) -> None:
    for entry in example.given:
        learner.tables[entry.table].update(_cells(entry))


def _works_out(algorithm: ir.Algorithm, example: ir.Example, walk: Walk) -> None:
    """Each expected value is reached whatever is drawn: by the entry itself, or by its mean over an ensemble."""
    learners = [_after(algorithm, example, walk, 0)]
    if vars(learners[0].words)["position"] != 0:  # it has drawn
        learners += [_after(algorithm, example, walk, seed) for seed in range(1, EXAMPLE_DRAWS)]
    for entry in example.expected:
        tables = [learner.tables[entry.table] for learner in learners]
        size = algorithm.table(entry.table).members
        members = range(size.value(learners[0].dimensions) if size else 0)
        for index, expected in _cells(entry):
            found, name = [table[index] for table in tables], spell_entry(entry.table, index)
            if _all_near(found, expected):
                continue
            if _all_near(found, found[0]) or math.isnan(found[0]):
                raise Comparison("after the steps", "in the example").violation(name, found[0], expected)
            if members and _all_near([fmean(table[k, *index[1:]] for k in members) for table in tables], expected):
                continue
            message = (
                f"{name} depends on random draws: it is from {spell(min(found))} to {spell(max(found))} after the "
                f"steps, but {spell(expected)} in the example; state what holds whatever is drawn"
            )
            raise Violation(
                f"{message}, such as the mean of the members" if members else message, name, found, expected
            )


def _all_near(found: list[float], expected: float) -> bool:
    return all(math.isclose(x, expected, rel_tol=EXAMPLE_TOLERANCE, abs_tol=EXAMPLE_TOLERANCE) for x in found)
