"""`check:` lines to claims."""

import math
from itertools import zip_longest

from rlc import ir
from rlc.frontend.expressions import is_constant
from rlc.frontend.mistakes import Mistake
from rlc.frontend.names import Names
from rlc.frontend.parser import Syntax
from rlc.support.diagnostics import suggest

MAX_INDEX = 999
_FORMS = "a claim is `equals SPEC`, `fixed point optimal` or `example { ... }`"


class Claims:
    """`spec` is None if it has mistakes; its claims may then name any parameter and table in reach."""

    def __init__(self, names: Names, spec: ir.Spec | None) -> None:
        self.names, self.spec = names, spec
        self.parameters = [*(spec.defaults if spec else names.parameters.known)]
        self.parameters += [name for name, table in names.tables.items() if table and table.role == "input"]
        tables = [table.name for table in spec.tables] if isinstance(spec, ir.Algorithm) else names.tables
        self.tables = [name for name in tables if " " not in name]

    def all(self) -> tuple[ir.Claim, ...]:
        claims = []
        for at in self.names.declared.checks:
            with self.names.report.collecting():
                claims.append(self._claim(at))
        return tuple(claims)

    def _claim(self, at: Syntax) -> ir.Claim:
        phrase, when, facts = at.parts
        settings: dict[str, float] = {}
        for setting in when.parts if when else ():
            with self.names.report.collecting():
                self._add_setting(settings, *setting.parts)
        head = " ".join(at.text.split("{")[0].split()), at.span, tuple(settings.items())
        match phrase.word.split(), bool(facts):
            case ["example"], True:
                return ir.Example(*head, *self._facts(facts))
            case ["fixed", "point", "optimal"], False:
                if isinstance(self.spec, ir.Algorithm) and (self.spec.steps or self.spec.begin or self.spec.end):
                    message = (
                        "this claim is about single updates, so it cannot follow stored steps or an episode's hooks"
                    )
                    raise Mistake(phrase.span, message, "claim `equals SPEC` or an `example` instead")
                return ir.FixedPoint(*head)
            case ["equals", _], False:
                return ir.Equals(*head, phrase.parts[1].text)
        raise Mistake(phrase.span, f"unknown claim '{phrase.word}'", _FORMS)

    def _add_setting(self, settings: dict[str, float], at: Syntax, text: Syntax) -> None:
        name = at.text if at.text in self.parameters else at.word
        if name not in self.parameters:
            raise Mistake(at.span, f"this spec has no parameter '{at.text}'", suggest(name, self.parameters))
        if name in settings:
            raise Mistake(at.span, f"'{name}' is set twice", "keep one of the two")
        settings[name] = value = self.names.constant(text)
        if (parameter := self.names.parameters.known.get(name)) and not parameter.allows(value):
            raise Mistake(text.span, f"{parameter.requirement}, not {value:g}", "choose a value in that range")

    def _facts(self, at: Syntax) -> tuple[tuple[ir.Entry, ...], tuple[ir.Transition, ...], tuple[ir.Entry, ...]]:
        if self.names.clauses.solve:
            raise Mistake(at.span, "a solver takes no steps", "claim `fixed point optimal` or `equals SPEC` instead")
        rules = [fact.rule for fact in at.parts]
        if rules != sorted(rules, key=["given", "step", "expect"].index) or not {"step", "expect"} <= set(rules):
            fix = "write any `given` lines, then at least one `step`, then at least one `expect`"
            raise Mistake(at.span, "this example is incomplete or out of order", fix)
        entries: dict[Syntax, ir.Entry] = {}
        steps: dict[Syntax, ir.Transition] = {}
        for fact in at.parts:
            with self.names.report.collecting():
                if fact.rule == "step":
                    steps[fact] = self._step(fact)
                else:
                    entries[fact] = self._entry(fact)
        self._check_actions(entries, steps)
        return (
            tuple(entry for fact, entry in entries.items() if fact.rule == "given"),
            self._linked(steps) if len(steps) == rules.count("step") else (),
            tuple(entry for fact, entry in entries.items() if fact.rule == "expect"),
        )

    def _check_actions(self, entries: dict[Syntax, ir.Entry], steps: dict[Syntax, ir.Transition]) -> None:
        """The first row of an example says how many actions it has."""
        axes = {fact: self.names.table(entry.table).axes for fact, entry in entries.items()}
        rows = {
            fact: len(entry.values) for fact, entry in entries.items() if entry.is_row and axes[fact][-1] == ir.ACTIONS
        }
        width = next(iter(rows.values()), math.inf)
        needed = {fact: 1 + max(step.a, step.a_next or 0) for fact, step in steps.items()}
        for fact, entry in entries.items():
            actions = [1 + index for index, axis in zip(entry.index, axes[fact], strict=False) if axis == ir.ACTIONS]
            needed[fact] = rows.get(fact, max(actions, default=0))
        for fact, count in needed.items():
            if count > width or (count < width and fact in rows):
                fix = "give every row one value for each action; actions count from 0"
                raise Mistake(fact.span, f"this does not fit the {width} actions of the example's first row", fix)

    def _linked(self, steps: dict[Syntax, ir.Transition]) -> tuple[ir.Transition, ...]:
        """The steps, each with its a' if the rule uses one: as written, or else the action of the next step."""
        if not (isinstance(self.spec, ir.Algorithm) and self.spec.needs_next_action):
            return tuple(steps.values())
        linked = []
        for (fact, step), following in zip_longest(steps.items(), list(steps.values())[1:]):
            if following and not (step.terminated or step.truncated):
                if following.s != step.s_next or step.a_next not in (None, following.a):
                    fix = "start the next step with this one's s' and a', or add `truncated` to end the episode"
                    raise Mistake(fact.span, "the next step does not go on from this one", fix)
                step = step._replace(a_next=following.a)
            if step.a_next is None and not step.terminated:
                raise Mistake(fact.span, "this spec learns from a', which is missing", "write step (s, a, r, s', a')")
            linked.append(step)
        return tuple(linked)

    def _index(self, at: Syntax) -> int:
        if not is_constant(at) or (value := self.names.constant(at)) not in range(MAX_INDEX + 1):
            fix = "count from 0; the last step of an episode ends in `terminated` or `truncated`"
            raise Mistake(at.span, f"an index in an example is a whole number from 0 to {MAX_INDEX}", fix)
        return int(value)

    def _finite(self, at: Syntax) -> float:
        if not math.isfinite(value := self.names.constant(at)):
            raise Mistake(at.span, "an example holds finite numbers", "write a number, such as 0.5")
        return value

    def _entry(self, fact: Syntax) -> ir.Entry:
        place, value = fact.parts
        at, *index = place.parts
        name = "Q" if at.text == "q" and "q" not in self.tables else at.text
        if name not in self.tables:
            raise Mistake(at.span, f"this spec has no table '{at.text}'", suggest(name, self.tables))
        table, is_row = self.names.table(name), value.rule == "values"
        indices = tuple(map(self._index, index))
        if len(index) + is_row != len(table.axes):
            fix = f"write {table} with numbers as indices; for a row, leave out the last: [x, y, ...]"
            raise Mistake(place.span, f"these indices do not fit {name}", fix)
        if indices and table.members and not table.members.symbols and indices[0] >= table.members.value({}):
            raise Mistake(index[0].span, f"{name} has no member {indices[0]}", "count its members from 0")
        return ir.Entry(name, indices, tuple(map(self._finite, value.parts if is_row else [value])), is_row)

    def _step(self, fact: Syntax) -> ir.Transition:
        flags = {part.word for part in fact.parts if part.word in ("terminated", "truncated")}
        texts = [part for part in fact.parts if part.word not in flags]
        if not (3 if "terminated" in flags else 4) <= len(texts) <= 5:
            fix = "write step (s, a, r, s'), with a' after s' if it is needed, and then `terminated` or `truncated`"
            raise Mistake(fact.span, "this is not a transition", fix)
        s, a = self._index(texts[0]), self._index(texts[1])
        s_next = self._index(texts[3]) if len(texts) > 3 else 0
        a_next = self._index(texts[4]) if len(texts) > 4 else None
        return ir.Transition(s, a, self._finite(texts[2]), s_next, a_next, "terminated" in flags, "truncated" in flags)
