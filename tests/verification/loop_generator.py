"""Random specs that also use tables over any axes, loops, hooks, inputs and stored steps."""

from dataclasses import dataclass, replace

from tests.verification.spec_generator import Place, Writer

AXES = ["s, s", "a", "s, a, s", "K, s, a", "s, a, 19", "19", "s, K", "K + 1", "6, s, a", "a, a", "s, 9"]
STARTS = ["normal()", "1 / n_states", "K * random()", "gamma - n_actions", "random_gamma(0.5)"]
TRANSITION = {"states": ("s", "s'"), "actions": ("a",), "flags": ("terminated", "truncated"), "rows": ("value",)}


@dataclass(frozen=True)
class Inside(Place):
    counters: tuple[tuple[str, str], ...] = ()  # the axis that each runs over, and its name
    cells: tuple[str, ...] = ()
    loops: int = 0  # around this place
    may_break: bool = False
    has_steps: bool = False


def inside(at, **changes):
    return replace(Inside(**vars(at)), **changes)


def with_counter(at, axis, name):
    at = inside(at)
    field = {"s": "states", "a": "actions"}.get(axis, "numbers")
    changes = {field: (*getattr(at, field), name, name)}
    return replace(at, counters=(*at.counters, (axis, name)), loops=at.loops + 1, **changes)


class LoopWriter(Writer):
    def __init__(self, random):
        super().__init__(random)
        self.names += [f"w{i}" for i in range(999)]
        self.names = [name for name in self.names if name != "t"]
        self.mode = ["step"] if self.mode == ["solver"] else self.mode
        self.wide, self.inputs = {}, set()
        self.is_planned = bool({"plan", "sweep"} & set(self.mode))

    def declarations(self):
        super().declarations()
        self.lines += ["param K = 3 in [1, inf)", "table Size[K]", "scalar place_of = 0"]
        self.wide = {"Size": ["K"]}
        for axes in self.random.sample(AXES, self.random.randint(1, 3)):
            name, keyword = self.name(), self.one(["table"] * 4 + ["input"])
            self.wide[name] = axes.split(", ")
            self.inputs |= {name} if keyword == "input" else set()
            start = self.one(["0.5", "0", *STARTS * (keyword == "table")])
            self.lines.append(f"{keyword} {name}[{axes}] = {start}")

    def index(self, at, axis):
        own = [name for size, name in inside(at).counters if size == axis]
        if own and self.maybe(0.85):
            return own[-1]
        size = {"s": "n_states", "a": "n_actions"}.get(axis, f"({axis})")
        computed = [f"(step + 1) % {size}", "0", f"{size} - 1", *["episode"] * self.maybe(0.05)]
        if axis == "s":
            return self.one([*at.states * 4, *computed, "place_of"])
        if axis == "a":
            return self.one([*at.actions * 4, *computed])
        return self.one([*computed, *[f"random_index({axis})"] * at.random, *(f"{size} - 1 - {x}" for x in own)])

    def entry(self, at, name, **given):
        indices = (given.get(axis) or self.index(at, axis) for axis in self.wide[name])
        return f"{name}[{', '.join(indices)}]"

    def loop(self, at, axis=None):
        """The words of a loop, and the place inside it."""
        name, at = self.name(), inside(at)
        axis = axis or self.one([*(each for axes in self.wide.values() for each in axes), "s", "a", "any"])
        if at.has_steps and self.maybe(0.4):
            domain, odds = "steps", ("mu[s, a]", "mu[s', a']" if self.maybe(0.2) else "r")
            numbers = ("r", "r", "discount", "t", name, *odds)
            within = replace(at, **TRANSITION, numbers=numbers, loops=at.loops + 1)
        else:
            domains = {"s": "states", "a": f"actions({self.one(at.states)})"}
            domains["any"] = self.one(["range(step % 3)", "range(-1, 2)", "range(1, K)"])
            domain, within = domains.get(axis, f"range({axis})"), with_counter(at, axis, name)
        return f"{name} in {f'reversed({domain})' if self.maybe(0.2) else domain}", within

    def across(self, at, make, functions=("sum", "sum", "sum", "max", "min", "mean", "prod", "logsumexp")):
        words, within = self.loop(at)
        test = f" if {self.flag(within, 0)}" if self.maybe(0.15) else ""
        function = self.one(functions)
        if function in ("max", "min", "mean", "logsumexp") and (test or "range" in words):  # there may be no round
            return f"clip({function}({make(within)} for {words}{test}), -9, 9)"
        return f"{function}({make(within)} for {words}{test})"

    def number(self, at, depth):
        if self.maybe(0.6):
            return super().number(at, depth)
        if depth <= 0:
            return self.pick(
                *[lambda: self.entry(at, self.one([*self.wide]))] * 5,
                lambda: self.one(["n_states", "n_actions", "K", f"number({self.one(at.states)})"]),
                not self.is_planned and at.numbers and (lambda: "t"),
                at.random and (lambda: self.one(["random_gamma(0.3)", "random_gamma(2)", "random_beta(0.5, 3)"])),
            )
        is_shallow = inside(at).loops < 2
        return self.pick(
            *[is_shallow and (lambda: self.across(at, lambda within: self.number(within, depth - 1)))] * 3,
            is_shallow and at.random and (lambda: f"number({self.picked(at, depth)})"),
            lambda: f"({self.number(at, depth - 1)} % {self.one(['2', '-1.5', 'K'])})",
            lambda: f"erf({self.number(at, depth - 1)})",
        )

    def read_trace(self, at):
        return f"E[{self.one(at.states)}, {self.one(at.actions)}]"

    def picked(self, at, depth):
        return self.across(at, lambda within: self.number(within, depth - 1), ["argmax", "argmin", "sample"])

    def row(self, at, state, depth):
        by_action = [name for name, axes in self.wide.items() if "a" in axes]
        if self.maybe(0.7) or inside(at).loops > 1:
            return super().row(at, state, depth)

        def comprehension():
            name = self.name()
            return f"softmax({self.number(with_counter(at, 'a', name), depth - 1)} for {name} in actions({state}))"

        def over_members():
            words, within = self.loop(replace(inside(at), has_steps=False))
            return f"sum({self.row(within, state, depth - 1)} for {words})"

        return self.pick(
            by_action and (lambda: self.entry(at, self.one(by_action), a=f"actions({state})")),
            at.random and (lambda: f"random_gamma(0.5 + abs(Q[{state}]))"),
            comprehension,
            over_members,
        )

    def writable(self):
        return self.one([name for name in self.wide if name not in self.inputs])

    def statements(self, at, count, depth, learns=None):
        at = inside(at)
        if learns and not self.is_planned:
            at = replace(at, has_steps=True)
        lines = []
        if learns and "trace" in self.mode and not self.is_planned and self.maybe(0.5):
            lines.append(self.change(self.entry(at, self.writable()), self.read_trace(at)))
        for _ in range(self.random.randint(0, 2)):
            kind = self.one(["entry", "entry", "loop", "loop", "along", "cell", "store", "state", "break"])
            if kind == "entry":
                lines.append(self.change(self.entry(at, self.writable()), self.number(at, 1)))
            elif kind == "loop" and depth and at.loops < 2:
                words, within = self.loop(at)
                lines += [f"for {words} {{", *self.statements(replace(within, may_break=True), 1, depth - 1), "}"]
            elif kind == "along" and at.loops < 2:
                lines += self.along(at)
            elif kind == "cell" and at.cells:
                lines.append(self.change(self.one(at.cells), self.number(at, 1)))
            elif kind == "cell":
                lines += [f"let {(name := self.name())} = {self.number(at, 0)}", f"{name} *= 0.5"]
                at = replace(at, cells=(name,), numbers=(*at.numbers, name))
            elif kind == "store":
                lines.append(f"place_of = {self.one(at.states)}")
            elif kind == "state":
                name, counter = self.name(), self.name()
                best = f"argmax({self.number(with_counter(at, 's', counter), 0)} for {counter} in states)"
                lines.append(f"let {name} = {best}")
                at = replace(at, states=(*at.states, name))
            elif kind == "break" and at.may_break:
                lines.append(f"if {self.flag(at, 0)} {{ break }}")
        return lines + super().statements(at, min(count, 2), depth, learns)

    def along(self, at):
        """A loop of plain arithmetic along a table's last axis, as SIMD can take it."""
        table, counter, name = self.writable(), self.name(), self.name()
        axis = self.wide[table][-1]
        alike = [other for other, axes in self.wide.items() if axes[-1] == axis]

        def entry(of):
            return f"{of}[{', '.join([*(self.index(at, each) for each in self.wide[of][:-1]), counter])}]"

        def term():
            return self.one([entry(self.one(alike)), entry(table), f"number({counter})", self.number(at, 0)])

        forms = ["({} + {})", "max({}, {})", "(floor({}) - abs({}))", "({} < {})", "sqrt(abs({})) * -{}"]
        forms += ["(if {0} != 1 and not {1} >= 0.5 then {0} else {1})", "min({}, {}) / 3"]
        domain = {"s": "states", "a": f"actions({self.one(at.states)})"}.get(axis, f"range({axis})")
        value = self.one(forms).format(term(), term())
        change = f"{entry(table)} {self.one(['+=', '=', '-='])} 0.1 * {self.one(forms).format(name, term())}"
        return [f"for {counter} in {domain} {{", f"let {name} = {value}", change, "}"]

    def clauses(self, step):
        if self.mode == ["plan"] and self.maybe(0.5):
            yield f"planning: 2, replay {self.one([1, 3])}"
        else:
            yield from super().clauses(step)

    def learner(self):
        super().learner()
        ended = Inside(**TRANSITION, numbers=("r", "discount", "step", "episode"), has_steps=True)
        if self.maybe(0.4):
            self.lines += ["on episode end {", *self.statements(ended, 2, 2), "}"]
        if self.maybe(0.3):
            self.lines += ["on episode start {", *self.statements(Place(("s",), (), ("episode",)), 1, 2), "}"]
        body = self.statements(with_counter(Place(()), "s", "each"), 1, 1) if self.maybe(0.3) else []
        self.lines += ["on run {", "Size[K - 1] = 1", "for each in states {", *body, "}", "}"]
