"""A whole spec as the equations that it means, in sections like a textbook's algorithm box."""

import math
import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import groupby, takewhile
from typing import NamedTuple

from rlc import ir
from rlc.notation.formulas import Formulas, Level, unclamped
from rlc.notation.symbols import LATEX, TEXT, Notation

_GLUE = "\N{NO-BREAK SPACE}"  # keeps a formula on one line when prose is wrapped
# In prose, `backticks` hold mathematics.
_TERMS = {
    "termination": "If the step terminates, a term that looks at `s'` is 0. A time limit is not termination.",
    "count": "{count} is the number of legal actions. Every max, min and sum runs over those alone.",
    "greedy row": "greedy shares a probability of 1 equally among the actions with the largest value.",
    "uniform row": "uniform shares a probability of 1 equally among the actions that meet the condition, or else all.",
    "ties": "argmax and argmin break ties at random.",
    "sample": "sample draws one choice with the given probabilities.",
    "uniform": "random draws a number from 0 to 1, uniformly.",
    "normal": "normal draws from the standard normal distribution.",
    "index": "index(`n`) draws one of 0 to `n` minus 1, uniformly.",
    "gamma": "Gamma draws from the gamma distribution of the given shape, with a scale of 1.",
    "beta": "Beta draws from the beta distribution.",
    "rounds": "A draw in a loop is a new one in each round.",
    "t": "`t` is the number of the step within its episode, from 0.",
    "stored": "A subscript on `s`, `a`, `r` or `s'` numbers a step of this episode, up to the `latest`.",
    "stored odds": "`mu` with a subscript is the probability that the step's action had when it was chosen.",
    "indicator": "{indicator} is 1 if the condition `x` holds, and otherwise 0.",
    "tau": "`tau` is the number of real steps since the pair was last tried.",
}
_CLOCKS = {
    "step": "real steps before this one",
    "episode": "episodes finished",
    "state_visits": "arrivals at the state, this one included",
    "pair_visits": "real updates of the pair, this one included",
}


class Line(NamedTuple):
    text: str
    indent: int = 0
    prose: bool = False


def equations(spec: ir.Spec, numbers: Mapping[str, float], latex: bool = False) -> str:
    """`numbers` holds the value of each of the spec's parameters."""
    sections = _Box(spec, numbers, LATEX if latex else TEXT).sections()
    heading = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", f"{spec.name}: {spec.summary}".removesuffix(": "))
    parts = [f"% {heading}\n% Needs the amsmath package." if latex else heading]
    parts += [(_latex if latex else _text)(title, lines) for title, lines in sections.items() if lines]
    return "\n\n".join(parts).replace(_GLUE, " ")


def markdown_sections(spec: ir.Spec, numbers: Mapping[str, float]) -> Iterator[str]:
    """As `equations`, without the heading, in the LaTeX that both MathJax and KaTeX read."""
    for title, lines in _Box(spec, numbers, LATEX).sections().items():
        if lines:
            paragraphs = _paragraphs(lines, "$$\n\\begin{aligned}", "\\end{aligned}\n$$")
            yield "\n\n".join([f"**{title}**", *paragraphs]).replace(_GLUE, " ")


def _text(title: str, lines: list[Line]) -> str:
    wrapped = [
        textwrap.fill(line.text, 100, initial_indent="  ", subsequent_indent="  ")
        if line.prose
        else "  " * (line.indent + 2) + line.text
        for line in lines
    ]
    return "\n".join([title, *wrapped])


def _latex(title: str, lines: list[Line]) -> str:
    return "\n".join([rf"\paragraph{{{title}}}", *_paragraphs(lines, r"\begin{align*}", r"\end{align*}")])


def _paragraphs(lines: list[Line], opening: str, closing: str) -> Iterator[str]:
    """Prose as it is, and each run of formulas aligned between the two."""
    for prose, group in groupby(lines, lambda line: line.prose):
        if prose:
            yield "\n".join(line.text for line in group)
        else:
            rows = ["& " + r"\quad " * line.indent + line.text for line in group]
            yield "\n".join([opening, " \\\\\n".join(rows), closing])


class _Box:
    def __init__(self, spec: ir.Spec, numbers: Mapping[str, float], notation: Notation) -> None:
        self.spec, self.numbers, self.write = spec, numbers, notation
        self.show = Formulas(spec, notation)

    def sections(self) -> dict[str, list[Line]]:
        spec = self.spec
        if isinstance(spec, ir.Algorithm):
            body = {
                "Tables": self._defined(self._tables(spec)),
                "At the start of a run": self._defined(self._routine(spec.start)),
                "At the start of an episode": self._defined(self._routine(spec.begin)),
                "Acting": self._defined(self._acting(spec)),
                "Learning": self._defined(self._returns(spec, spec.returns) if spec.returns else self._learning(spec)),
                "Planning": self._defined(self._planning(spec.planning)) if spec.planning else [],
                "At the end of an episode": self._defined(self._routine(spec.end)),
            }
        else:
            assert isinstance(spec, ir.Solver)
            body = {spec.method.capitalize(): self._defined(self._solver(spec))}
        parameters = self._defined(self._parameters())  # after the body, in which the schedules are met
        fields = {"count": self.write("count", "s"), "indicator": self.write("indicator", "x")}
        notes = [self._say(text, **fields) for term, text in _TERMS.items() if term in self.show.terms]
        return {"Parameters": parameters, **body, "Notes": notes}

    def _defined(self, section: Iterator[Line]) -> list[Line]:
        """A section's lines, and then the spec's own definitions that they use."""
        lines, definitions = list(section), self.show.definitions
        if definitions:
            lines.append(self._say("where, with each value taken once, before any change:"))
        shown: set[ir.Expr] = set()
        while value := next((value for value in definitions if value not in shown), None):  # one may use another
            shown.add(value)
            lines.append(Line(self.write("==", self.write.name(definitions[value]), self.show(value))))
        definitions.clear()
        return lines

    def _say(self, sentence: str, **formulas: str) -> Line:
        def written(match: re.Match[str]) -> str:
            text = formulas[match[2]] if match[2] else re.sub(r"\w+'?", lambda m: self.write.name(m[0]), match[1])
            return self.write("inline", text).replace(" ", _GLUE)

        return Line(re.sub(r"`(.*?)`|\{(\w+)\}", written, sentence), prose=True)

    def _interval(self, low: float, high: float, low_open: bool, high_open: bool) -> str:
        return (
            f"{'(' if low_open else '['}{self.write.number(low)}, {self.write.number(high)}{')' if high_open else ']'}"
        )

    def _parameters(self) -> Iterator[Line]:
        write = self.write
        for p in self.spec.parameters:
            text = write("==", write.name(p.name), write.number(self.numbers[p.name]))
            interval = write("inline", self._interval(p.low, p.high, p.low_open, p.high_open))
            bounded = math.isfinite(p.low) or math.isfinite(p.high)
            remarks = [f"in {interval}"] if bounded else []
            remarks += [f"with the prior {p.prior.law}({p.prior.first:g}, {p.prior.second:g})"] if p.prior else []
            yield Line(write("remark", text, ", ".join(remarks)) if remarks else text)
        shown: set[str] = set()
        while name := next((name for name in self.show.schedules if name not in shown), None):  # one may use another
            shown.add(name)
            schedule, low, high = unclamped(self.show.schedules[name])
            text = write("==", write.name(name), self.show(schedule))
            (low, low_open), (high, high_open) = _as_stated(low), _as_stated(high)
            interval = self._interval(low, high, low_open, high_open)
            bounded = math.isfinite(low) or math.isfinite(high)
            yield Line(write("remark", text, f"held in {write('inline', interval)}") if bounded else text)

    def _tables(self, spec: ir.Algorithm) -> Iterator[Line]:
        for table in spec.tables:
            if table.role in ("clock", "unused") and table.name not in _CLOCKS:  # it is shown as tau or t, if at all
                continue
            letters = _letters(table)
            entry = self.show(ir.Read(table.name, tuple(map(ir.Var, letters))))
            if table.role == "clock":
                yield Line(self.write("remark", entry, _CLOCKS[table.name]))
                continue
            inline = partial(self.write, "inline")
            ranges = "".join(
                f", for {inline(letter)} from 0 to {inline(self.show.size(axis.size - 1).text)}"
                for letter, axis in zip(letters, table.axes, strict=True)
                if axis.is_range
            )
            if table.initial is None:
                start, remark = entry, "given" if table.role == "input" else "as below"
            else:
                start = self.write("==", entry, self.write.number(table.initial))
                remark = "unless it is given" if table.role == "input" else "at first"
            yield Line(self.write("remark", start, remark + ranges))
        if spec.tiling:
            shared = (
                f"Over tiles, a state's entry is the sum of one weight from each tiling ({spec.tiling.tilings} in all)."
            )
            yield self._say(f"{shared} A change to it is shared equally among those weights.")
            if spec.spread:
                yield self._say("The trace `E` has an entry for each weight, and a visit marks those of all its tiles.")
        if not spec.value_table:
            yield self._say("The values that are reported are")
            yield Line(self.write("==", "q(s, a)", self.show(spec.value, "a")))

    def _acting(self, spec: ir.Algorithm) -> Iterator[Line]:
        yield self._say("In state `s`, take action `a` with the probability")
        yield Line(self.write("==", self.show.policy("a", ir.S), self.show(spec.choice.row, "a")))
        self.show.policies = {spec.choice.row: ir.S, ir.replaced(spec.choice.row, ir.S, ir.S_NEXT): ir.S_NEXT}

    def _learning(self, spec: ir.Algorithm) -> Iterator[Line]:
        choice = ", choose `a'` in `s'`, and then" if spec.needs_next_action else ""
        if any(isinstance(node, ir.Spread) or _is_shown_change(node) for node in ir.walk(spec.update)):
            yield self._say(f"After each step `(s, a, r, s')`{choice}:")
            yield from self._routine(spec.update)
        if spec.planning and spec.planning.priority:
            yield self._say("A real step changes no value itself: its pair is offered to the queue.")
        if spec.spread:
            yield self._say("The trace `E` is 0 at the start of each episode.")

    def _returns(self, spec: ir.Algorithm, returns: ir.Returns) -> Iterator[Line]:
        write, gamma = self.write, self.show(returns.gamma, level=Level.ATOM)
        if returns.steps is None:
            visits = "each step"
            if returns.first_visit:
                visits = f"the first visit of each {'pair' if spec.first_visit_by_pair else 'state'}"
            yield self._say(f"When an episode ends, for {visits} `(s, a)` in time order, with `n` steps after it:")
        else:
            yield self._say("Once `n` steps have followed a pair `(s, a)`, or fewer if the episode ends:")
        if spec.steps and not ir.mentions(spec.update, ir.G):
            yield from self._routine(spec.update)
            return
        rewards = write("beside", write("^", gamma, "i"), write("subscript", "r", "i"))
        total = write("sum", "i<n" if write.latex else "(i<n)", rewards)
        tail = write("beside", write("^", gamma, "n"), "B")
        yield Line(write("becomes", "B", self.show(returns.bootstrap)))
        yield Line(write("becomes", "G", write("+", total, tail)))
        yield from self._routine(spec.update)
        yield self._say("The rewards `r_i` count from the pair's own, `r_0`, and the last of those steps ends in `s'`.")

    def _planning(self, planning: ir.Planning) -> Iterator[Line]:
        plain = planning.steps == ir.Param("planning")
        steps = self.show(ir.Const(self.numbers["planning"]) if plain else planning.steps)
        if planning.replay:
            choice = ", and choose `a'`" if planning.needs_next_action else ""
            yield self._say("Keep the last `replay` real steps.")
            yield self._say("After each, {steps} times, draw one of them `(s, a, r, s')`" + choice + ":", steps=steps)
            yield from self._routine(planning.update)
            return
        model = "the last outcome of each pair" if planning.last_outcome else "each pair's outcomes and mean rewards"
        yield self._say(f"After each real step, record it in a model of {model}.")
        if planning.untried:
            yield self._say("In a visited state, an untried action is modelled as staying there with reward 0.")
        if planning.priority and planning.threshold:
            yield self._say(
                "A pair joins the queue if its priority exceeds {least}:", least=self.show(planning.threshold)
            )
            yield Line(self.write("==", self.write.name("priority"), self.show(planning.priority)))
            yield self._say("Up to {steps} times, take the top pair and its outcome:", steps=steps)
        else:
            outcome = "its outcome" if planning.last_outcome else "an outcome by its count"
            choice = ", and choose `a'`" if planning.needs_next_action else ""
            draw = f"draw a visited `s`, one of its actions `a` in the model, and {outcome} `(r, s')`{choice}"
            yield self._say("Then, {steps} times, " + draw + ":", steps=steps)
        yield from self._routine(planning.update)
        if planning.priority:
            yield self._say("After each of these, offer every pair that the model leads to `s`.")

    def _solver(self, spec: ir.Solver) -> Iterator[Line]:
        write, greedy = self.write, spec.method == "policy iteration"
        assert spec.target is not None
        target = ir.Read("Q", (ir.S_NEXT, ir.Read("pi", (ir.S_NEXT,)))) if greedy else spec.target
        relative = ir.Op("-", (ir.R, ir.Param("g"))), target
        terms = relative if spec.is_average else (ir.R, ir.Op("*", (ir.Param("gamma"), target)))
        backup = self.show(ir.Op("+", terms), level=Level.ATOM)
        outcome = f"{write.name(ir.S_NEXT.name)}, r"
        weighted = write("beside", f"p({write('given', outcome, 's, a')})", backup)
        expected = write("sum", outcome if write.latex else f"({outcome})", weighted)
        self.show.terms.add("termination")
        if spec.is_average:
            yield self._say("Find the gain `g`, which is the reward per step, and values such that for every pair:")
            yield Line(write("==", "Q(s, a)", expected))
            yield self._say("Each sweep moves the values part of the way, and shifts them to a start value of 0.")
            yield self._say("So a termination, which is worth 0, stands for starting the task again.")
            return
        if not greedy:
            yield self._say("For every pair `(s, a)`, repeat until the values are within the tolerance:")
            yield Line(write("becomes", "Q(s, a)", expected))
            return
        yield self._say("Solve for the values of the policy `pi`:")
        yield Line(write("==", "Q(s, a)", expected))
        yield self._say("Improve it wherever another action is strictly better, and repeat until none is:")
        yield Line(write("becomes", f"{write.name('pi')}(s)", write("argmax", "b", "Q(s, b)")))

    def _routine(self, block: ir.Block) -> Iterator[Line]:
        self.show.start_routine()
        decays = {node.decay for node in ir.walk(block) if isinstance(node, ir.Spread)}
        named = {(node.name, node.value) for node in ir.walk(block) if isinstance(node, ir.Named)}
        opening = list(takewhile(lambda statement: not any(map(_is_shown_change, ir.walk([statement]))), block))
        for statement in block:
            if isinstance(statement, ir.Let) and statement in opening and (statement.name, statement.value) in named:
                self.show.define(statement)
                continue
            if isinstance(statement, ir.Let) and statement.variable in decays and isinstance(statement.value, ir.If):
                statement = replace(statement, value=statement.value.otherwise)  # prose tells of the end of an episode
            yield from self._statement(statement, 0)

    def _statement(self, statement: ir.Statement, indent: int) -> Iterator[Line]:
        write, show = self.write, self.show
        match statement:
            case ir.Let(value=value):
                text = show(value)
                yield Line(write("becomes", show.variable(statement.variable), text), indent)
            case ir.Assign(entry, operator, value) if _is_shown_change(statement):
                new = ir.Op(operator, (entry, value)) if operator else value
                with show.new_action() if entry.over else nullcontext("") as action:
                    text = write("becomes", show(entry, action), show(new, action))
                each = f"for every action {write('inline', action)} at once"
                yield Line(write("remark", text, each) if entry.over else text, indent)
            case ir.When(ir.Op("not", (ir.HAS_Q0,)), (filling,)):
                yield from self._statement(filling, indent)
            case ir.Break():
                yield Line(write("words", "leave the loop"), indent)
            case ir.For(loop, body):
                with show.counting(loop) as values:
                    sort = {ir.Kind.STATE: "each state ", ir.Kind.ACTION: "each action "}.get(loop.counter.kind, "")
                    order = write("words", ", from the last to the first") if loop.backward else ""
                    yield Line(f"{write('words', f'for {sort}')}{values}{order}:", indent)
                    yield from (line for inner in body for line in self._statement(inner, indent + 1))
            case ir.When(condition, then, otherwise):
                for head, block in (
                    (write("words", "if ") + show(condition), then),
                    (write("words", "else"), otherwise),
                ):
                    if block or block is then:
                        yield Line(head + ":", indent)
                        yield from (line for inner in block for line in self._statement(inner, indent + 1))
            case ir.Spread(entry, amount, mark, decay, clears):
                here = ir.Read("E", tuple(index for index in entry.index if index in (ir.S, ir.A)))
                table, trace = show.member(entry), ir.Read("E")
                if clears:
                    yield Line(write("becomes", f"E(s, {write('any')})" if here.index[1:] else "E(s)", "0"), indent)
                yield Line(write("becomes", show(here), show(ir.replaced(mark, ir.Eligibility(), here))), indent)
                yield Line(write("becomes", table, write("+", table, show(ir.Op("*", (amount, trace))))), indent)
                yield Line(write("becomes", "E", show(ir.Op("*", (decay, trace)))), indent)


def _letters(table: ir.Table) -> list[str]:
    """A letter for each axis."""
    ranges = iter("kijlmnpq" if table.members else "ijlmnpqk")
    letters = {ir.STATES: iter("sxyzuvwo"), ir.ACTIONS: iter("abcdefgh")}
    return [next(letters.get(axis, ranges)) for axis in table.axes]


def _is_shown_change(node: ir.Node) -> bool:
    """Clocks are explained once, among the tables."""
    return isinstance(node, ir.Assign) and node.entry.table not in (*_CLOCKS, ir.LAST_TRIED)


def _as_stated(bound: float) -> tuple[float, bool]:
    """A bound and whether it is open, in which case the IR holds the float next to it."""
    stated = float(f"{round(bound, 300):.15g}")
    return stated, stated != bound or math.isinf(bound)
