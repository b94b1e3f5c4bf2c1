"""What can be recorded as a run learns, and when a run can stop by itself."""

from collections.abc import Collection, Iterable
from typing import Any

from rlc import ir
from rlc.codegen.monitors import OF_ACTIONS, OF_VALUES
from rlc.mdp import Problem
from rlc.project import Configured
from rlc.support.diagnostics import InputError, suggest
from rlc.support.validators import whole
from rlc.training.per_run import read_by

DEFAULT_POINTS = 100
_ERRORS = ("q_error", "rms_error")


def record_names(record: Any) -> tuple[str, ...]:
    is_several = isinstance(record, Iterable) and not isinstance(record, str)
    names = list(record) if is_several else [] if record is None else [record]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f'record is a list of names, such as ["q_error", "regret"], not {record!r}')
    return tuple(dict.fromkeys(name for text in names for name in text.replace(",", " ").split()))


def refusals(
    configured: Configured, problem: Problem, names: tuple[str, ...], per_run: Collection[str] = ()
) -> dict[str, str]:
    """Why each of these cannot be recorded, with the choices."""
    algorithm = configured.spec
    assert isinstance(algorithm, ir.Algorithm)
    own = [table.name for table in algorithm.tables if table.is_learned]
    exact = (*OF_VALUES[1:], *OF_ACTIONS)  # those that need the problem's solution
    if set(names) <= {"q", *own} - set(exact) and "q" not in own:
        return {}  # with no need to tabulate the problem
    reasons: dict[str, str] = {}  # a later one replaces an earlier one
    if why := _without_table(problem):
        reasons |= dict.fromkeys(exact, why)
    gamma = configured.params.get("gamma")
    if not algorithm.estimates_return:
        reasons |= dict.fromkeys(_ERRORS, "its values are preferences, which estimate no return")
    elif not isinstance(gamma, float):
        reasons |= dict.fromkeys(_ERRORS if gamma is None else exact, "it has no one fixed gamma")
    if "gamma" in per_run:
        reasons |= dict.fromkeys(exact, "its runs differ in gamma")
    elif differing := read_by(algorithm.predicted, per_run):
        reasons["rms_error"] = f"its runs differ in {differing[0]}, and so in the policy that they predict"
    if why := without_gain(configured):
        reasons["policy_value"] = f"{why}: record regret"
    if algorithm.is_strategy:
        reasons["policy_value"] = "a fixed strategy has no greedy policy: see the result's policy_values()"
    for name in {"q", *exact} & set(own):
        reasons[name] = "that names both a measure and one of the spec's tables, so rename the table"
    choices = [name for name in dict.fromkeys(["q", *exact, *own]) if name not in reasons]
    for name in set(names) - {*choices, *reasons}:
        guess = suggest(name, [*choices, *reasons])
        reasons[name] = "there is no such record" + (f"; {guess[:-1]}" if guess.startswith("did") else "")
    advice = f"The choices here are {', '.join(choices)}"
    return {
        name: f"{algorithm.name} cannot record '{name}': {reasons[name]}. {advice}" for name in names if name in reasons
    }


def without_gain(configured: Configured) -> str:
    """Why a spec that has no gamma cannot be judged by the gain of its greedy policy, if it cannot."""
    algorithm = configured.spec
    acts_by_time = isinstance(algorithm, ir.Algorithm) and ir.TIME in ir.tables_read(algorithm.choice)
    if acts_by_time and "gamma" not in configured.params:
        return "it acts by the step t, so q is only a part of its policy"
    return ""


def _without_table(problem: Problem) -> str:
    try:
        for step in (0, *problem.changes):
            problem.at(0, step).tabulated()
    except InputError as error:
        return f"that needs the problem's table, and {error}"
    return ""


def interval(every: Any, has_records: bool, total: int) -> int | None:
    """The episodes or steps between two points. By default, the last is at the end if it easily can be."""
    if not has_records:
        if every is not None:
            raise InputError("every is the interval between records, but there are none: name some with record")
        return None
    if every is not None:
        if whole("every", every, 1) > total:
            raise InputError(f"every is {every:,}, but a run has only {total:,} episodes or steps, so it has no point")
        return int(every)
    even = [points for points in range(DEFAULT_POINTS // 2, 2 * DEFAULT_POINTS) if total % points == 0]
    return max(1, total // min(even, key=lambda points: abs(points - DEFAULT_POINTS), default=DEFAULT_POINTS))


def stable_steps(algorithm: ir.Algorithm, until_stable: Any, is_alone: bool) -> int | None:
    if until_stable is None:
        return None
    if algorithm.tiling and algorithm.has_greedy_policy:
        raise InputError("until_stable cannot watch tiles, where a change moves many states' values: give a budget")
    if is_alone and algorithm.is_strategy:
        raise InputError(f"{algorithm.name} learns nothing, so until_stable would never end a run: give a fixed budget")
    if is_alone and not algorithm.has_greedy_policy:
        raise InputError(
            f"{algorithm.name} only predicts, so until_stable has no greedy policy to watch: "
            "give a fixed budget, and record rms_error to see it converge"
        )
    return whole("until_stable", until_stable, 1, 2**60)
