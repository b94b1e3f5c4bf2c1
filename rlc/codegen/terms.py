"""Python expressions, with just the brackets that they need."""

import math
from typing import NamedTuple

from rlc.ir import Kind

CONDITIONAL, OR, AND, NOT, COMPARE, SUM, PRODUCT, UNARY, POWER, ATOM = range(10)
_INFIX = {"or": OR, "and": AND, "+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "^": POWER}
_INFIX |= dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), COMPARE)
FUNCTIONS = {"abs": "abs", "floor": "np.floor", "max": "rt.larger", "min": "rt.smaller", "%": "rt.remainder"}
FUNCTIONS |= {name: f"rt.{name}" for name in ("is_outside", "member", "whole", "flushed", "weighed")}


class Term(NamedTuple):
    text: str
    binds: int = ATOM

    def within(self, binds: int) -> str:
        """The text as an operand of something that binds this tightly."""
        return self.text if self.binds >= binds else f"({self.text})"


def literal(value: float) -> Term:
    text = repr(value).replace("inf", "math.inf")
    return Term(text, UNARY if math.copysign(1, value) < 0 else ATOM)


def operation(name: str, args: list[Term], first_kind: Kind) -> Term:
    if name in _INFIX:
        binds = _INFIX[name]
        left = args[0].within(binds + 1 if binds in (COMPARE, POWER) else binds)
        return Term(f"{left} {name.replace('^', '**')} {args[1].within(binds + 1)}", binds)
    match name:
        case "negate":
            return Term(f"-{args[0].within(ATOM)}", UNARY)
        case "not":
            return Term(f"not {args[0].within(NOT)}", NOT)
        case "number" if first_kind is Kind.FLAG:
            return Term(f"1.0 if {args[0].within(OR)} else 0.0", CONDITIONAL)
        case "position":
            return Term(f"rt.position({args[0].text})") if first_kind is Kind.NUMBER else args[0]
        case "%" if first_kind is Kind.INDEX:
            return Term(f"rt.in_ring({args[0].text}, {args[1].text})")
        case "number":
            return Term(f"float({args[0].text})")
    return Term(f"{FUNCTIONS.get(name, f'math.{name}')}({', '.join(arg.text for arg in args)})")
