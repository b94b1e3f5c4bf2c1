"""The properties of the built module and of the Agent, which are stepped from outside."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from rlc import ir
from rlc.reference import Learner
from rlc.runtime.records import stream
from rlc.verification.cases import Walk
from rlc.verification.comparison import Comparison, Violation, adopt, error_of, has_diverged, is_left_open
from rlc.verification.rounding import Ending, Rounding, hangs_on_rounding
from rlc.verification.search import Check, at_step
from rlc.verification.strategies import Fixed, walks
from rlc.verification.subjects import AgentSubject, KernelSubject, Subject

DRAWS, RANDOM_POLICIES = 10_000, 500
_FALSE_ALARMS = 1e-12  # the chance that one right frequency is taken for a wrong one


def checks(algorithm: ir.Algorithm, fixed: Fixed) -> Iterator[Check]:
    for name, subject in (("kernel", KernelSubject), ("agent", AgentSubject)):
        for masked in (True, False):
            about = f"equals the reference, {'with illegal actions' if masked else 'with all actions legal'}"
            yield Check(name, about, walks(algorithm, fixed, masked), partial(follows, subject, algorithm, masked))
    cases = walks(algorithm, fixed, masked=True)
    yield Check("policy", "actions are legal and follow the policy", cases, partial(_acts, algorithm), cost=4)
    if any(map(ir.is_exponential, algorithm.nodes)):
        large, test = cases.map(_magnified), partial(follows, KernelSubject, algorithm, True)
        yield Check("policy", "exponentials of large values equal the reference's", large, test, cost=2)
    if _completes_returns(algorithm):
        yield Check("termination", "the learned values complete a cut return", cases, partial(_completes, algorithm), 2)
    if not _reads_any_state(algorithm):
        about = "a terminating step ignores the next row"
        yield Check("termination", about, cases, partial(_ignores, algorithm), cost=2)
    yield Check("bounds", "an index out of range is refused", cases, partial(_refuses, algorithm), cost=10)


def numbered(walk: Walk) -> Iterator[tuple[int, bool, ir.Transition]]:
    """Each step with its number, and whether it begins an episode."""
    begins = True
    for number, step in enumerate(walk.steps, 1):
        yield number, begins, step
        begins = step.terminated or step.truncated


def learn(learner: Learner, step: ir.Transition, begins: bool = False) -> int | None:
    if begins:
        learner.arrive(step.s)
    return learner.step(step.s, step.a, step.r, step.s_next, step.terminated, step.truncated, step.a_next)


def follows(kind: type[Subject], algorithm: ir.Algorithm, masked: bool, walk: Walk) -> None:
    """On the same random stream, compiled code and the reference choose alike and learn alike."""
    new_reference, compare = partial(walk.learner, algorithm, int(stream(walk.seed)[0])), Comparison(kind.where)
    subject, reference = compare.both(partial(kind, algorithm, walk, masked), new_reference)
    history = [{name: array.copy() for name, array in subject.state.items()}]

    def replay(rounded: Rounding) -> Ending:
        probe = new_reference()
        probe.rounded = rounded
        for (_, begins, step), before in zip(numbered(walk), history, strict=False):
            adopt(probe, before)
            chosen = _choose(probe, step, begins), learn(probe, step)
        return probe, chosen

    for number, begins, step in numbered(walk):
        with at_step(number):
            try:
                if number == 1:
                    compare.state(subject.state, reference)
                    adopt(reference, subject.state)
                _choose_alike(subject, reference, step, begins)
                _learn_alike(subject, reference, step)
            except Violation:
                if is_left_open(reference, history) or hangs_on_rounding(replay):
                    return
                raise
            history.append({name: array.copy() for name, array in subject.state.items()})
            adopt(reference, subject.state)
            compare.close("q", *compare.both(subject.values, reference.values))


def _choose(learner: Learner, step: ir.Transition, begins: bool) -> int | None:
    """All that comes before a step. Its action may have been chosen with the step before."""
    if begins:
        learner.arrive(step.s)
    return learner.choose(step.s) if begins or not learner.algorithm.needs_next_action else None


def _choose_alike(subject: Subject, reference: Learner, step: ir.Transition, begins: bool) -> None:
    algorithm, compare = reference.algorithm, Comparison(subject.where)
    if begins:
        subject.arrive(step.s)
    if begins or not algorithm.needs_next_action:
        actions = compare.both(partial(subject.act, step.s), partial(_choose, reference, step, begins))
        compare.same(f"the action drawn in state {step.s}", *actions)
    if isinstance(subject, AgentSubject) and algorithm.policy:
        expected = partial(reference.probabilities, step.s, algorithm.policy)
        mu, odds = compare.both(partial(subject.agent.probabilities, subject.seen(step.s)), expected)
        compare.close("mu", mu, {(step.s, b): p for b, p in enumerate(odds)})


def _learn_alike(subject: Subject, reference: Learner, step: ir.Transition) -> None:
    compare = Comparison(subject.where)
    (error, a_next), expected = compare.both(partial(subject.step, step), partial(learn, reference, step))
    if None not in (a_next, expected):
        compare.same("the next action", a_next, expected)
    compare.state(subject.state, reference)
    if not isinstance(delta := error_of(reference), ir.FaultError):
        compare.close("the error returned", error, {(): delta})
    compare.same("the position of the random stream", subject.position, vars(reference.words)["position"])


def _magnified(walk: Walk) -> Walk:
    """Values whose exponentials overflow or, where all are negative, vanish."""
    return walk if walk.q0 is None else replace(walk, q0=(1000 * (np.array(walk.q0) - walk.seed % 2 * 4)).tolist())


def _walked(subject: KernelSubject, walk: Walk) -> KernelSubject:
    for number, begins, step in numbered(walk):
        with at_step(number):
            if begins:
                subject.arrive(step.s)
            subject.step(step)
    return subject


def _margin(samples: int) -> float:
    """Hoeffding's bound on the error of a mean of numbers in [0, 1]."""
    return math.sqrt(math.log(2 / _FALSE_ALARMS) / (2 * samples))


def _acts(algorithm: ir.Algorithm, walk: Walk) -> None:
    """Frequencies match probabilities. This does not rest on how the reference turns a word into an action."""
    subject, s = _walked(KernelSubject(algorithm, walk, masked=True), walk), walk.steps[-1].s
    reference = walk.learner(algorithm, walk.seed)
    if algorithm.begin:
        subject.act(s)  # which begins an episode, if need be
    adopt(reference, subject.state)
    is_random = algorithm.policy is None
    rows = np.array([reference.probabilities(s, algorithm.policy) for _ in range(RANDOM_POLICIES if is_random else 1)])
    is_distribution = (rows >= 0).all() and np.allclose(rows.sum(axis=1), 1)
    act = subject.bound("act", s=s)
    counts = Counter(act() for _ in range(DRAWS))
    if illegal := counts.keys() - reference.actions[s]:
        raise Violation(f"after these steps, the kernel chose the illegal action {min(illegal)} in state {s}")
    margin = _margin(DRAWS) + (_margin(RANDOM_POLICIES) if is_random else 0)
    for b, p in enumerate(rows.mean(axis=0).tolist() if is_distribution else ()):
        if abs(counts[b] / DRAWS - p) > (margin if p or is_random else 0):
            compare = Comparison(f"in {DRAWS:,} draws after these steps", "under the policy")
            raise compare.violation(f"the share of action {b} in state {s}", counts[b] / DRAWS, p)


def _reads_any_state(algorithm: ir.Algorithm) -> bool:
    """Whether its steps loop over all states or number them, and so may rightly read a terminal one."""
    nodes = ir.walk(routine for role, routine in algorithm.routines.items() if role is not ir.Role.START)
    numbered_states = (node for node in nodes if isinstance(node, ir.Counter | ir.Op))
    return any(node.kind is ir.Kind.STATE for node in numbered_states)


def _ignores(algorithm: ir.Algorithm, walk: Walk) -> None:
    """Lead all terminating steps to a further state. Filling its rows with NaN then changes nothing else."""
    spare, width = walk.shape
    steps = [step._replace(s_next=spare) if step.terminated else step for step in walk.steps]
    longer = replace(walk, legal=[*walk.legal, [True] * width], q0=None, steps=steps)
    longer = replace(longer, inputs=dict.fromkeys(walk.inputs, 1.0))
    original = KernelSubject(algorithm, walk, masked=True).state
    outcomes = []
    for filling in (0.0, math.nan):
        subject, others = KernelSubject(algorithm, longer, masked=True), {}
        for table in algorithm.tables:
            subject.state[table.name][...] = filling
            before_spare = tuple(slice(spare if axis == ir.STATES else None) for axis in table.axes)
            others[table.name] = subject.state[table.name][before_spare]
            others[table.name][...] = original[table.name]
        _walked(subject, longer)
        outcomes.append(others)
    compare = Comparison("when terminating steps lead to a row of NaN", "when they lead to a row of 0")
    for name in outcomes[0]:
        compare.close(name, outcomes[1][name], {index: float(x) for index, x in np.ndenumerate(outcomes[0][name])})


def _completes_returns(algorithm: ir.Algorithm) -> bool:
    """Whether it is Monte Carlo whose values are all that it has to complete an episode with."""
    has_own_q = "Q" in ir.tables_written(algorithm.update) and algorithm.value_table != "Q"
    is_random = bool(ir.sites([algorithm.choice.row]))
    sees_endings = algorithm.steps or algorithm.end or algorithm.begin or ir.TIME in ir.tables_read(algorithm.choice)
    return algorithm.is_monte_carlo and algorithm.estimates_return and not (has_own_q or is_random or sees_endings)


def _completes(algorithm: ir.Algorithm, walk: Walk) -> None:
    """A time limit teaches what termination does, if the last reward has the policy's value of s' added to it.

    The reference takes what completes a return from the checker, so this is worked out from q and mu instead.
    """
    assert algorithm.returns is not None
    cut, paid = (walk.learner(algorithm, walk.seed) for _ in range(2))
    for number, begins, step in numbered(walk):
        with at_step(number):
            learn(cut, step, begins)
            if begins:
                paid.arrive(step.s)
            if step.truncated and not step.terminated:
                paid.arrive(step.s_next)
                q, gamma = paid.values(), paid.evaluate(algorithm.returns.gamma, {})
                rest = sum(p * q[step.s_next, b] for b, p in enumerate(paid.probabilities(step.s_next)) if p)
                step = step._replace(r=step.r + gamma * rest, terminated=True)
            learn(paid, step)
            if has_diverged(paid):
                return
            compare = Comparison("after a time limit", "if the step pays the value of s' and terminates")
            compare.close("q", list(cut.values().values()), paid.values())
            adopt(paid, {name: np.array(list(entries.values())) for name, entries in cut.tables.items()})


def _refuses(algorithm: ir.Algorithm, walk: Walk) -> None:
    """Numba checks no index in normal use, so the public functions must."""
    s, a = walk.steps[0][:2]
    sound = ir.Transition(s, a, 1.0, s, a, False, False)
    n_states, n_actions = walk.shape
    sizes = {"s": n_states, "s_next": n_states, "a": n_actions}
    sizes |= {"a_next": n_actions} if algorithm.needs_next_action else {}
    for subject in (KernelSubject(algorithm, walk, masked=True), AgentSubject(algorithm, walk, masked=True)):
        subject.arrive(s)
        for name, size in sizes.items():
            for index in (-1, size):
                wrong = sound._replace(**{name: index})  # type: ignore[arg-type]
                _expect_refusal(subject, f"update with {name} = {index}", partial(subject.update, wrong))
        for index in (-1, n_states):
            _expect_refusal(subject, f"act with s = {index}", partial(subject.act, index))


def _expect_refusal(subject: Subject, what: str, call: Callable[[], object]) -> None:
    before = {name: array.copy() for name, array in subject.arrays.items()}
    try:
        call()
    except IndexError as error:
        unchanged = all(np.array_equal(before[name], array) for name, array in subject.arrays.items())
        if unchanged and "out of bounds" not in str(error):  # those are the words of Numba's own check
            return
    raise Violation(f"{what} is not refused with an IndexError before it does harm {subject.where}")
