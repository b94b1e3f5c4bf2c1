"""Text to a syntax tree in which every node knows its place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from io import BytesIO
from typing import Any

import lark
from lark import Lark, Token, Tree, UnexpectedInput

from rlc.frontend.mistakes import Mistake
from rlc.frontend.slips import OPENERS, syntax_fix
from rlc.frontend.text import MAX_DEPTH, Text, spell, too_deep
from rlc.support.caching import remembered
from rlc.support.diagnostics import Span, suggest
from rlc.version import __version__


@dataclass(frozen=True, eq=False)
class Syntax:
    """A grammar rule with its parts, or a token. `text` is a token's spelling, or the rule's source."""

    rule: str
    parts: tuple[Any, ...]
    text: str
    span: Span

    @property
    def word(self) -> str:
        """The text as a keyword, for which letter case does not matter."""
        return " ".join(self.text.lower().split())

    def walk(self) -> Iterator["Syntax"]:
        yield self
        for part in filter(None, self.parts):
            yield from part.walk()


GRAMMAR = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")


def new_parser(strict: bool = False) -> Lark:
    return Lark(GRAMMAR, parser="lalr", start=["spec", "formula"], propagate_positions=True, strict=strict)


@cache
def _parser() -> Lark:
    """Working out the parser's tables takes longer than all the rest of a build, so they are kept."""

    def tables() -> bytes:
        new_parser().save(file := BytesIO())
        return file.getvalue()

    return Lark.load(BytesIO(remembered("parser", (GRAMMAR, lark.__version__, __version__), tables)))


def parse(source: str, start: str = "spec") -> Syntax:
    text = Text(source)
    plain = text.plain()
    try:
        tree = _parser().parse(plain, start=start)
    except UnexpectedInput as error:
        raise _explain(error, text, plain) from None

    def convert(node: Tree | Token | None, depth: int) -> Syntax | None:
        if node is None:
            return None
        if isinstance(node, Token):
            spelling = spell(node) if node.type == "NAME" else str(node)
            return Syntax(node.type, (), spelling, text.span(node.start_pos or 0, node.end_pos or 0))
        first, last = (0, 0) if node.meta.empty else (node.meta.start_pos, node.meta.end_pos)
        if depth > MAX_DEPTH:
            raise too_deep(text.span(first, last))
        parts = tuple(convert(child, depth + 1) for child in node.children)
        written = spell(plain[first:last]) if node.data == "name" else plain[first:last]
        return Syntax(str(node.data), parts, written, text.span(first, last))

    root = convert(tree, 0)
    assert root is not None
    return root


def name_at(name: str, span: Span) -> Syntax:
    """A name as if it were written at `span`."""
    return Syntax("name", (Syntax("NAME", (), name, span),), name, span)


def _explain(error: UnexpectedInput, text: Text, plain: str) -> Mistake:
    token = getattr(error, "token", None)
    at = len(plain) - 1 if token is not None and token.type == "$END" else error.pos_in_stream or 0
    before, after = plain[plain.rfind("\n", 0, at) + 1 : at], plain[at:]
    fix = syntax_fix(before, after)
    if "an operator" in fix and (opener := re.fullmatch(r"\s*+(\w++)\s+", before)):
        start, word = at - len(before.lstrip()), opener[1]
        return Mistake(text.span(start, start + len(word)), f"unknown keyword '{word}'", suggest(word, OPENERS))
    end = at + (found.end() if (found := re.match(r"[\w']+", after)) else 1)
    message = "the line ends too early" if after[:1] == "\n" else f"unexpected {text.source[at:end][:40]!r}"
    return Mistake(text.span(at, end), message, fix)
