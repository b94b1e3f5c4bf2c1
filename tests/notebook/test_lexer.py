import tomllib
from pathlib import Path
from pkgutil import resolve_name

from pygments.token import Comment, Error, Keyword, Name, Number, Operator

from rlc.frontend.parser import new_parser
from rlc.notebook.lexer import SpecLexer
from rlc.project import shipped_specs


def kinds(source):
    return {text: kind for kind, text in SpecLexer().get_tokens(source)}


def test_the_plug_in_names_the_lexer():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert resolve_name(project["entry-points"]["pygments.lexers"]["rlc"]) is SpecLexer


def test_each_sort_of_word():
    found = kinds("Target: softmax(Q[s′]) × 1e-3 + λ * own  # param\ntrace: clipped, watkins")
    wanted = {"Target": Keyword, "softmax": Name.Function, "1e-3": Number, "×": Operator, "own": Name}
    wanted |= dict.fromkeys(("Q", "s′", "λ"), Name.Builtin) | dict.fromkeys(("clipped", "watkins"), Name.Constant)
    assert found.items() >= (wanted | {"# param": Comment.Single}).items()


def test_what_follows_a_word_tells_its_meanings_apart():
    assert [kinds(text)["count"] for text in ("count N[s]", "count(x)")] == [Keyword, Name.Function]
    assert [kinds(text)["step"] for text in ("step(0, 0, 1, 1)", "1 / step")] == [Keyword, Name.Builtin]


def test_every_word_of_the_grammar_is_coloured():
    words = [each.pattern.value for each in new_parser().terminals if each.pattern.value.isalpha()]
    assert "param" in words and Name not in kinds(" ".join(words)).values()


def test_no_text_is_lost_or_an_error():
    for source in [path.read_text(encoding="utf-8") for path in shipped_specs().values()] + ["update { 'é ²( \x00\n"]:
        tokens = list(SpecLexer().get_tokens(source))
        assert "".join(text for _, text in tokens) == source and Error not in dict(tokens)
