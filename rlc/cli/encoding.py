"""Printing where the encoding is not UTF-8."""

import codecs
import io
import re
import sys

_PLAIN_SYMBOLS = "rlc-plain-symbols"
_SYMBOLS = {"±": "+/-", "−": "-", "·": "*", "′": "'", "≠": "!=", "≤": "<=", "≥": ">=", "∈": "in", "∞": "inf"}
_SYMBOLS |= {"√": "sqrt", "⌊": "floor(", "⌋": ")", "Σ": "sum", "Π": "prod", "←": "<-"}


def _plain(error: UnicodeError) -> tuple[str, int]:
    """A label's own letters are escaped, as a likeness could be another label."""
    from rlc.frontend.text import spell

    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    plain = _SYMBOLS.get(character) or (spell(character) if re.match("[Α-Ωα-ω]", character) else character)
    return plain.encode("ascii", "backslashreplace").decode(), error.start + 1


codecs.register_error(_PLAIN_SYMBOLS, _plain)


def spell_out_missing_symbols() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_PLAIN_SYMBOLS)


def as_printed(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, _PLAIN_SYMBOLS).decode(encoding)
