"""A spec's names are its author's own, whatever words the generated code has."""

import inspect
import keyword
import re
from pathlib import Path

import numpy as np
import pytest

import rlc
from rlc import ir
from rlc.backends.cache import kernels
from rlc.codegen import Variant, generate
from rlc.codegen.naming import RESERVED

ROOT = Path(__file__).parents[2]
# Between them these have every part, and @ is a name that all their functions take.
LEARNERS = [
    "param @ = 0.5\ntarget: double sample\ntrace: dutch\nplanning: 2, last outcome, untried\n"
    "param epsilon = @ / state_visits\nparam alpha = @ / 2",
    "param @ = 0.5\ntarget: max\nplanning: 2, prioritized\nparam alpha = @ / 2\nparam theta = @ / 9\npolicy: Q[s] + @",
    "param @ = 0.5\ntable V[s]\nvalue: @ * V[s]\ntarget: return\nupdate { V[s] += @ * (G - V[s]) }",
    "table @[s, a]\nvalue: @[s]\ntarget: sample\nlookahead: 3\nupdate { @[s, a] += alpha * delta }",
]
SOLVER = "param @ = 0.5\nsolve: value iteration\ntarget: @ + max(Q[s'])"
VARIANTS = [Variant("agent", "given"), Variant("live", "given"), Variant("train", "given", 3, environment="table")]


def words(text):
    """The names in a module's code."""
    code = re.sub(r'(?s)""".*?"""|SPEC = \(.*?\n\)|"[^"\n]*"|#[^\n]*', " ", text)
    return set(re.findall(r"(?<![\w.])[A-Za-z]\w*", code))


def without_names(text):
    """What a module does: the instructions of each function, in which its own variables are only numbers."""
    functions = [each for each in compile(text, "", "exec").co_consts if inspect.iscode(each)]
    return [each.co_code for each in functions]


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    ("source", "variant"),
    [
        *((source, Variant()) for source in LEARNERS),
        (SOLVER, Variant("solver")),
        *zip(LEARNERS, VARIANTS, strict=False),
    ],
)
def test_no_word_of_the_code_changes_what_it_does(source, variant):
    plain = generate(rlc.parse_spec(source.replace("@", "mine")), variant).text
    tried = 0
    for word in sorted(words(plain) - {"mine", "mine_", *re.findall(r"\w+", source), "gamma", "lambda_", "epsilon"}):
        try:
            spec = rlc.parse_spec(source.replace("@", word))
        except rlc.SpecError:
            continue  # the language has a meaning for it
        program, tried = generate(spec, variant), tried + 1
        assert without_names(program.text) == without_names(plain), word
        if variant.is_built:
            assert program.spellings[word] == (f"{word}_" if word in RESERVED[type(spec)] else word)
    assert tried > 30


def test_keywords_are_the_specs_own():
    source = "param noise = 1\nparam b = 2\nparam rng = 3\nupdate { Q[s, a] = noise * r + b + rng + max(Q[s']) }"
    module, Q = kernels(rlc.parse_spec(source), Variant()).module, np.zeros((2, 2))
    module.update(Q, 0, 1, 10.0, 1, False, noise=0.5, b=20, rng=300)
    assert Q[0, 1] == 325


def test_the_docs_list_the_reserved_words():
    page = (ROOT / "docs/kernels.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"`(\w+)`", page))
    inputs = {variable.name for variable in ir.INPUTS}
    assert (RESERVED[ir.Algorithm] | RESERVED[ir.Solver]) - set(keyword.kwlist) - inputs <= listed
