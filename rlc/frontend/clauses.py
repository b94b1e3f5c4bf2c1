"""The clauses of a spec with their options, and which of them go together."""

from dataclasses import dataclass, field

from rlc.frontend.declarations import Declarations
from rlc.frontend.mistakes import Report
from rlc.frontend.parser import Syntax
from rlc.frontend.text import spell
from rlc.support.diagnostics import Diagnostic, suggest

OPTIONS = {
    "target": ("first visit", "every visit"),
    "value": ("preferences",),
    "trace": ("watkins", "clearing", "decay"),
    "planning": ("last outcome", "untried", "bonus", "prioritized", "priority", "replay"),
}


@dataclass(frozen=True)
class Clause:
    at: Syntax
    body: Syntax | None
    double: Syntax | None = None
    under: Syntax | None = None
    options: dict[str, Syntax] = field(default_factory=dict)  # each flag itself, or the option's expression

    @property
    def word(self) -> str:
        """The body, if it is a single word such as a preset's name."""
        return self.body.word if self.body and self.body.rule == "name" else ""


class Clauses:
    def __init__(self, declared: Declarations, report: Report) -> None:
        self._report, self._blocks = report, declared.blocks
        found = {name: self._read(name, at) for name, at in declared.clauses.items() if name != "update"}
        self.target, self.planning, self.lookahead = found.get("target"), found.get("planning"), found.get("lookahead")
        self.policy, self.value, self.solve = found.get("policy"), found.get("value"), found.get("solve")
        self.trace = found.get("trace")
        if self.trace and self.trace.word == "none":
            for name in self.trace.options.keys() - {"watkins"}:
                self._refuse(self.trace.options[name], f"without a trace, '{name}' has no effect", "choose a trace")
            self.trace = None
        self.update = declared.clauses.get("update")
        self.monte_carlo = bool(self.target and self.target.word == "return")
        self.delayed = self.monte_carlo or bool(self.lookahead)
        self.double = bool(self.target and self.target.double) and not (self.delayed or self.solve)
        self.plan_options = self.planning.options if self.planning else {}
        self.prioritized = self.plan_options.get("priority") or self.plan_options.get("prioritized")
        self._check_combination()

    @property
    def standard_target(self) -> str | None:
        """The target's name, such as "double max" or "return", unless it is a formula."""
        if self.target is None:
            return "max" if self.solve else None
        word = self.target.word if self.target.body else "max"
        if word not in ("max", "expectation", "sample", "return"):
            return None
        return f"double {word}" if self.double else word

    def _refuse(self, at: Syntax, message: str, fix: str) -> None:
        self._report.diagnostics.append(Diagnostic(at.span, message, fix))

    def _read(self, name: str, at: Syntax) -> Clause:
        _, double, body, under, *listed = at.parts
        for extra in (double, under):
            if extra and name != "target":
                self._refuse(extra, f"only a target takes '{extra.word.split()[0]}'", "move it to the target clause")
        if body is None and not double and name not in ("planning", "lookahead"):
            self._refuse(at, f"the {name} clause is empty", f"say what the {name} is, or remove the line")
        options: dict[str, Syntax] = {}
        for option in listed:
            word = option.word if option.rule == "flag" else option.parts[0].word
            if word not in OPTIONS.get(name, ()):
                fix = suggest(word, OPTIONS[name]) if OPTIONS.get(name) else "remove it"
                if home := next((clause for clause, words in OPTIONS.items() if word in words), None):
                    fix = f"it belongs to the {home} clause"
                self._refuse(option, f"the {name} clause has no option '{word}'", fix)
            elif word in options:
                self._refuse(option, f"'{word}' is given twice", "keep one of the two")
            else:
                options[word] = option if option.rule == "flag" else option.parts[1]
        return Clause(at, body, double, under and under.parts[0], options)

    def _check_combination(self) -> None:
        target = self.target
        if target and target.options and not self.monte_carlo:
            self._refuse(target.at, "first and every visit apply to Monte Carlo returns", "write `target: return, ...`")
        elif target and len(target.options) > 1:
            self._refuse(target.at, "first visit and every visit exclude each other", "keep one of the two")
        if self.delayed:
            method = "Monte Carlo" if self.monte_carlo else "an n-step method"
            conflicts = [
                (self.trace and self.trace.at, "the return already carries later rewards back, as a trace would"),
                (self.planning and self.planning.at, "a model gives single steps, not the steps of a return"),
                (target and target.double, "one return would have to serve both tables"),
                (self.monte_carlo and self.lookahead and self.lookahead.at, "it looks ahead to the episode's end"),
            ]
            for at, reason in conflicts:
                if at:
                    self._refuse(at, f"{method} cannot use this: {reason}", "remove it, or use a one-step target")
        body = self.trace and self.trace.body
        if body and (spell(body.word) == "lambda" or (body.rule == "number" and float(body.text) != 1)):
            fix = "name a rule, as in `trace: accumulating`, and set the rate with `param lambda = 0.9`"
            self._refuse(body, "the trace clause says how a visit is marked, not how fast the mark fades", fix)
        if self.prioritized and self.trace:
            message = "prioritized sweeping cannot use a trace: it updates pairs out of time order"
            self._refuse(self.trace.at, message, "remove the trace")
        if (untried := self.plan_options.get("untried")) and not (
            self.prioritized or "last outcome" in self.plan_options
        ):
            self._refuse(
                untried, "a made-up outcome would stay in the counts for good", "add the option `last outcome`"
            )
        if "replay" in self.plan_options:
            for option in self.plan_options.keys() - {"replay", "bonus"}:
                message = f"'{option}' is an option of a model, and a replay buffer takes the model's place"
                self._refuse(self.plan_options[option], message, "keep one of the two")
        if self.solve:
            learning = [self.trace, self.planning, self.lookahead, self.value]
            extras = [clause.at for clause in learning if clause] + [*self._blocks, target and target.double]
            for at in [*extras, self.monte_carlo and target and target.at]:
                if at:
                    self._refuse(at, "a solver cannot use this: it reads the model and takes no steps", "remove it")
