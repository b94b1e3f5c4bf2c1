"""Looking for the simplest case that breaks a property."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from random import Random
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, find, settings
from hypothesis.configuration import set_hypothesis_home_dir, storage_directory
from hypothesis.errors import Flaky, NoSuchExample
from hypothesis.strategies import SearchStrategy

from rlc.ir import FaultError
from rlc.support.caching import cache_folder
from rlc.verification.cases import Case
from rlc.verification.comparison import Violation
from rlc.verification.report import Failure, Finding


@dataclass(frozen=True)
class Check:
    """One form of a property. `test` raises a `Violation` on a case that breaks it."""

    property: str
    about: str
    cases: SearchStrategy[Any]
    test: Callable[[Any], None]
    cost: int = 1  # a costly check takes this many times fewer examples


@contextmanager
def at_step(step: int | None) -> Iterator[None]:
    """Tag a violation with its step. Any exception but the spec's own fault is one too, as of a bounds check."""
    try:
        yield
    except FaultError:
        raise
    except Violation as violation:
        violation.step = violation.step or step
        raise
    except Exception as error:
        raised = Violation(f"{type(error).__name__} was raised: {error}")
        raised.step = step
        raise raised from error


@contextmanager
def _storing_in_cache() -> Iterator[None]:
    """Hypothesis would write into the working folder. The user's own tests keep their folder."""
    users: Any = storage_directory(intent_to_write=False)
    set_hypothesis_home_dir(cache_folder() / "hypothesis")
    try:
        yield
    finally:
        set_hypothesis_home_dir(getattr(users, "path", users))  # older releases give the path itself


@_storing_in_cache()
def search(check: Check, examples: int, seed: int, shrink: bool = True) -> Finding:
    simplest: Failure | None = None
    tried = 0

    def fails(case: Case) -> bool:
        nonlocal simplest, tried
        if simplest is None:
            tried += 1
        try:
            with suppress(FaultError), at_step(None):  # a case in which the spec stops with an error is over
                check.test(case)
        except Violation as broken:  # Hypothesis ends on the simplest
            case = case.until(broken.step)
            simplest = Failure(str(broken), broken.entry, broken.found, broken.expected, broken.step, case)
            return True
        return False

    options = settings(
        max_examples=math.ceil(examples / check.cost),
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    with suppress(NoSuchExample, Flaky):  # a user's function may fail on one try and pass on the next
        find(check.cases, fails, settings=options, random=Random(f"{seed} {check.property} {check.about}"))
    while shrink and simplest and any(map(fails, simplest.case.smaller())):
        continue
    return Finding(check.property, check.about, tried, simplest)
