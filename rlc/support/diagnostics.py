"""Errors as data: where a mistake is, what is wrong, and the likely fix."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


class RlcError(Exception):
    """A failure that rlc can explain. The command line prints these without a traceback."""


class InputError(RlcError, ValueError):
    """An argument, problem or file that rlc refuses."""


@dataclass(frozen=True, order=True)
class Span:
    """A stretch of one line of a spec. Lines and columns count from 1."""

    line: int = 1
    column: int = 1
    width: int = 1


@dataclass(frozen=True, order=True)
class Diagnostic:
    span: Span
    message: str
    fix: str

    def render(self, path: str, source: str) -> str:
        lines = source.split("\n")
        line = lines[min(self.span.line, len(lines)) - 1].replace("\t", " ")
        start = max(0, self.span.column - 81)  # show a window of a very long line
        carets = " " * (self.span.column - 1 - start) + "^" * max(1, min(self.span.width, 80))
        return (
            f"{path}:{self.span.line}:{self.span.column}: error: {self.message}\n"
            f"    {line[start : start + 160]}\n    {carets}\n    fix: {self.fix}"
        )


class SpecError(RlcError, ValueError):
    """Every mistake found in one spec."""

    def __init__(self, path: str, source: str, diagnostics: Iterable[Diagnostic]) -> None:
        self.path, self.source, self.diagnostics = path, source, sorted(set(diagnostics))
        super().__init__(path, source, self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(diagnostic.render(self.path, self.source) for diagnostic in self.diagnostics)

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback: the mistake is in the spec, not in Python."""
        return str(self).split("\n")


class SpecErrors(SpecError):
    """The mistakes of several specs. Its own fields are those of the first."""

    def __init__(self, errors: list[SpecError]) -> None:
        super().__init__(errors[0].path, errors[0].source, errors[0].diagnostics)
        self.errors, self.args = errors, (errors,)

    def __str__(self) -> str:
        return "\n".join(map(str, self.errors))


def suggest(word: str, choices: Iterable[str]) -> str:
    """The choice that `word` most likely misspells, or else the list of choices."""
    known = sorted(set(choices))
    if close := difflib.get_close_matches(word, known, n=1):
        return f"did you mean '{close[0]}'?"
    return f"choose from: {', '.join(known)}" if known else "there are none to choose from"
