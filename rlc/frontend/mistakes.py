"""How the mistakes of a spec are raised and collected."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rlc.support.diagnostics import Diagnostic, Span

T = TypeVar("T")


class Mistake(Exception):
    """One thing wrong with a spec."""

    def __init__(self, span: Span, message: str, fix: str) -> None:
        self.diagnostic = Diagnostic(span, message, fix)


class Reported(Exception):
    """Checking cannot go on here, and the cause has been reported already."""


class Report:
    """Collects mistakes, so that one run shows all of them."""

    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            self.diagnostics.append(mistake.diagnostic)
        except Reported:
            pass

    def each(self, *checks: Callable[[], T]) -> list[T]:
        """Run every check, even after one has failed."""
        results = []
        for check in checks:
            with self.collecting():
                results.append(check())
        if len(results) < len(checks):
            raise Reported
        return results
