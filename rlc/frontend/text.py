"""Spec text as people type and paste it, made plain. One character always becomes one, so positions hold."""

import bisect
import re
import unicodedata

from rlc.frontend.mistakes import Mistake
from rlc.support.diagnostics import Span

MAX_CHARACTERS = 100_000
MAX_DEPTH = 100

_INVISIBLE = "\t\r\f\v\x1a\ufeff\u200b\u200e\u200f\u2060\u2061"
_LOOK_ALIKES = {"−–—‐‑": "-", "×·⋅∙∗": "*", "÷∕⁄": "/", "′’‘ʹʼ´`": "'", "←≐≔": "=", _INVISIBLE: " "}
_PLAIN = {ord(character): plain for characters, plain in _LOOK_ALIKES.items() for character in characters}


class Text:
    def __init__(self, source: str) -> None:
        self.source = source
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", source))]

    def span(self, start: int, end: int) -> Span:
        start = min(start, len(self.source))
        line = bisect.bisect_right(self._line_starts, start)
        return Span(line, start - self._line_starts[line - 1] + 1, len(self.source[start:end].split("\n")[0]))

    def plain(self) -> str:
        """The text for the parser: no comments, no look-alike characters, and one statement a line."""
        if len(self.source) > MAX_CHARACTERS:
            raise Mistake(Span(), f"a spec may have {MAX_CHARACTERS:,} characters at most", "is this the right file?")
        code = re.sub(r"#[^\n]*", lambda comment: " " * len(comment[0]), self.source).translate(_PLAIN)
        code = re.sub(r"[^\x00-\x7f]", lambda character: _ordinary_form(character[0]), code)
        code = self._join_bracketed_lines(code) + "\n"
        # `else` and `{` may start a line of their own.
        return re.sub(r"(?<!\s)\s++(?=else\b|\{)", lambda gap: " " * len(gap[0]), code, flags=re.IGNORECASE)

    def _join_bracketed_lines(self, code: str) -> str:
        characters = list(code)
        opened: list[int] = []
        for match in re.finditer(r"[(\[{}\])\n]", code):
            at, character = match.start(), match[0]
            if character in "([{":
                opened.append(at)
                if len(opened) > MAX_DEPTH:
                    raise too_deep(self.span(at, at + 1))
            elif character == "\n":
                characters[at] = " " if opened and code[opened[-1]] != "{" else "\n"
            elif not opened or (character != "}" and code[opened[-1]] == "{"):
                raise Mistake(self.span(at, at + 1), f"this '{character}' closes nothing", "remove it, or open it")
            elif character == "}" and code[opened[-1]] != "{":
                break
            else:
                opened.pop()  # an interval such as (0, 1] may mix its brackets
        if opened:
            bracket = code[opened[-1]]
            closer = ")]}"["([{".index(bracket)]
            raise Mistake(self.span(opened[-1], opened[-1] + 1), f"this '{bracket}' is never closed", f"add '{closer}'")
        return "".join(characters)


def too_deep(span: Span) -> Mistake:
    return Mistake(span, f"this is nested more than {MAX_DEPTH} deep", "name its parts with `let` in an update block")


def _ordinary_form(character: str) -> str:
    """A mathematical italic letter, a variant such as ϵ or a special space as the plain one. A ² is left alone."""
    ordinary = unicodedata.normalize("NFKC", character)
    raised = unicodedata.decomposition(character).startswith(("<super>", "<sub>"))
    return ordinary if len(ordinary) == 1 and not raised else character


def spell(name: str) -> str:
    """A name with its Greek letters spelled out, so that λ and lambda are the same."""

    def spelled(match: re.Match[str]) -> str:
        description = unicodedata.name(match[0], "x")
        letter = description.split()[-1].lower().replace("lamda", "lambda").replace("infinity", "inf")
        return letter.capitalize() if "CAPITAL" in description else letter

    return re.sub(r"[^\x00-\x7f]", spelled, name)


def parameter_name(name: str) -> str:
    """A parameter's name as a caller gives it, where `lambda_` stands for Python's keyword."""
    return "lambda" if name == "lambda_" else spell(unicodedata.normalize("NFKC", name)).strip()
