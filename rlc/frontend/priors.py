"""A parameter's prior, as in `param alpha = 0.3 in [0, 1] ~ beta(2, 2)`."""

import math
from dataclasses import replace

from rlc import ir
from rlc.frontend.expressions import Expressions
from rlc.frontend.mistakes import Mistake
from rlc.frontend.parser import Syntax
from rlc.support.diagnostics import suggest

_FORMS = {"normal": ("mean", "sd"), "lognormal": ("mean", "sd"), "beta": ("a", "b"), "gamma": ("shape", "scale")}


def with_prior(parameter: ir.Parameter, at: Syntax | None, checker: Expressions) -> ir.Parameter:
    if at is None:
        return parameter
    name, *given = at.parts
    if name.word not in _FORMS:
        raise Mistake(name.span, f"unknown prior '{name.text}'", suggest(name.word, _FORMS))
    law, words = name.word, _FORMS[name.word]
    if len(given) != 2:
        raise Mistake(at.span, f"a {law} prior takes two numbers", f"write {law}({', '.join(words)})")
    first, second = numbers = tuple(map(checker.constant, given))
    for word, number, text in zip(words, numbers, given, strict=True):
        if not math.isfinite(number) or (word != "mean" and number <= 0):
            raise Mistake(text.span, f"the {word} of a {law} prior cannot be {number:g}", "give a positive number")
        if word in ("a", "b", "shape") and number < 1:
            fix = "give at least 1"
            raise Mistake(text.span, "this prior is infinite at a bound, so every estimate would lie there", fix)
    if law == "beta" and math.isinf(parameter.high - parameter.low):
        raise Mistake(at.span, "a beta prior is stretched over a finite range", "give one, as in `in [0, 1]`")
    if law in ("gamma", "lognormal") and parameter.low < 0:
        raise Mistake(at.span, f"a {law} prior is for positive numbers", "give a range such as `in [0, 20]`")
    return replace(parameter, prior=ir.Prior(law, first, second))
