"""Each routine of a spec as the body of a function, which templates call by name."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from rlc import ir
from rlc.codegen.module import Module, held_rows
from rlc.codegen.packs import Packed
from rlc.codegen.statements import Statements
from rlc.codegen.terms import ATOM, OR
from rlc.codegen.tiles import Tiled
from rlc.codegen.variables import Code, Variable
from rlc.ir import Role

OUT = Variable("out", "row")  # the array that a routine fills, if its result is a row


class Purpose(NamedTuple):
    role: Role
    docstring: str = ""
    half: Literal["early rows", "the rest"] | None = None  # of a routine that lanes take in two parts


ROUTINES = {
    "choose": Purpose(Role.CHOOSE, "Draw an action from the behaviour policy."),
    "weigh": Purpose(Role.CHOOSE, "The exponentials that the choice in s needs.", "early rows"),
    "choose_weighed": Purpose(Role.CHOOSE, "Draw an action, once `weigh` has run.", "the rest"),
    "policy_row": Purpose(Role.POLICY, "The probability of each action in s."),
    "odds_of": Purpose(Role.ODDS, "The probability of a in s, and its logarithm."),
    "value_row": Purpose(Role.VALUE, "The value of each action in s."),
    "on_run": Purpose(Role.START, "The computed starts of tables, and then `on run`."),
    "on_episode_start": Purpose(Role.BEGIN),
    "on_episode_end": Purpose(Role.END),
    "store_step": Purpose(Role.STORE),
    "count_arrival": Purpose(Role.ARRIVE),
    "learn": Purpose(Role.LEARN, "The update rule. It returns the error, delta, or NaN if it has none."),
    "tick": Purpose(Role.TICK),
    "planning_steps": Purpose(Role.PLANNING_STEPS),
    "learn_planned": Purpose(Role.LEARN_PLANNED, "The update rule, without any change to a trace, count or clock."),
    "priority": Purpose(Role.PRIORITY, "How much an update would matter, and how much it must."),
    "lookahead": Purpose(Role.LOOKAHEAD),
    "discount": Purpose(Role.DISCOUNT),
    "bootstrap": Purpose(Role.BOOTSTRAP, "The value that stands in for the rest of the return."),
    "catch_up": Purpose(Role.FOLD, "Fold in the changes and the decay that were put off."),
    "follow_step": Purpose(Role.FOLLOW_STEP),
    "follow_episode": Purpose(Role.FOLLOW_EPISODE),
    "target": Purpose(Role.TARGET, "The value of a state, from its row of Q."),
}


@dataclass(frozen=True)
class Lowered:
    body: Code
    expression: Code | None  # the result, if that is all of it


def lower(module: Module, purpose: Purpose) -> Lowered:
    routine = ir.Routine() if purpose.half == "early rows" else module.routines[purpose.role]
    code = Packed(module, routine) if module.likelihood else Tiled(module, routine)
    if purpose.half:
        code.held_rows = held_rows(module.routines[purpose.role], module.variant)
        for row in module.early_rows:
            if purpose.half == "early rows":
                code.hold(row)
            else:
                code.take_as_held(row)
    code.run(routine.body)
    expression = None
    if routine.results and routine.results[0].over:
        is_strategy = isinstance(module.spec, ir.Algorithm) and module.spec.is_strategy  # its values are its policy
        _fill_row(code, routine.results[0], zero_if_illegal=purpose.role is Role.POLICY or is_strategy)
    elif routine.results:
        terms = list(map(code.term, routine.results))
        if len(terms) == 1 and not code.lines:
            expression = Code(terms[0].within(ATOM), frozenset(code.uses))
        code.emit(f"return {', '.join(term.text for term in terms)}")
    elif purpose.role is Role.LEARN:
        code.emit("return math.nan")
    docstring = [f'"""{purpose.docstring}"""'] if purpose.docstring else []
    return Lowered(Code("\n".join([*docstring, *code.lines]), frozenset(code.uses)), expression)


def _fill_row(code: Statements, row: ir.Expr, zero_if_illegal: bool) -> None:
    assert row.over is not None
    element, out = code.term(row, code.b), code.use(OUT)
    allowed = code.allowed(row.over) if zero_if_illegal else None
    text = f"{element.within(OR)} if {allowed.text} else 0.0" if allowed else element.text
    with code.block(f"for {code.b} in range(len({out})):"):
        code.emit(f"{out}[{code.b}] = {text}")
