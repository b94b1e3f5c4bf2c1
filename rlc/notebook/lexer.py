"""The Pygments lexer of specs."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, ClassVar

from pygments.lexer import RegexLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, Whitespace

_PRIMES = "'′’"


@cache
def _vocabulary() -> dict[tuple[str, str], Any]:
    """The token of each word, by the bracket or colon that follows it, or by "" for any other place.

    Pygments imports every plug-in whenever it seeks a language, so the compiler is imported only here.
    """
    from rlc.frontend.clauses import OPTIONS
    from rlc.frontend.declarations import HOOKS, prelude
    from rlc.frontend.functions import BUILTINS
    from rlc.frontend.names import OF_LOOPS, PROVIDED
    from rlc.frontend.parser import GRAMMAR
    from rlc.frontend.slips import CLAUSES

    phrases = [*HOOKS, *(option for options in OPTIONS.values() for option in options)]
    presets = [name[-1] for name in prelude().presets if name[0] != "default"]
    keywords = re.findall(r'"([a-z]+)"i', GRAMMAR)
    # The checker knows these by their place alone, and has no list of them.
    of_claims, of_loops = ["equals", "fixed", "point", "optimal", "example"], ["range", "reversed", "prod"]
    groups = [  # a later one wins
        ([*" ".join(phrases).split(), *presets, *of_claims, "return", "none", "states", "steps"], "", Name.Constant),
        ([*keywords, "break"], "", Keyword),
        ([*PROVIDED, *OF_LOOPS, *prelude().values, "Q"], "", Name.Builtin),
        (keywords, "(", Keyword),
        ([*BUILTINS, *prelude().functions, *of_loops], "(", Name.Function),
        (CLAUSES, ":", Keyword),
    ]
    return {(word, after): token for words, after, token in groups for word in words}


def _word(_: RegexLexer, match: re.Match[str]) -> Iterator[tuple[int, Any, str]]:
    from rlc.frontend.text import spell

    word, known = spell(re.sub(f"[{_PRIMES}]", "'", match[0])), _vocabulary()
    keys = ((spelling, after) for after in (match["after"], "") for spelling in (word, word.lower()))
    yield match.start(), next((known[key] for key in keys if key in known), Name), match[0]


class SpecLexer(RegexLexer):
    name = "rlc"
    aliases: ClassVar = ["rlc"]
    filenames: ClassVar = ["*.rlc"]
    mimetypes: ClassVar = ["text/x-rlc"]
    tokens: ClassVar = {
        "root": [
            (r"\s+", Whitespace),
            (r"#.*", Comment.Single),
            (r"(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?|∞", Number),
            (rf"\w+[{_PRIMES}]?(?= *(?P<after>[(:]?))", _word),
            (r"[()\[\]{},:]", Punctuation),
            (r"[-+*/%^=<>!]+|.", Operator),
        ]
    }
