"""Random well-typed specs, as text. They are meant to cover the language, and not to learn anything."""

from dataclasses import dataclass, replace
from random import Random

# Most of these are also names in the generated code, or in Python.
NAMES = ["best", "b", "x", "word", "action", "total", "pair", "len", "cursor", "run", "p", "t", "error", "β", "class"]
NAMES += ["history", "rng", "np", "length", "ties", "member", "change", "learn", "legal", "None", "place", "Z", "W"]
SOFTMAXES = [
    "(exp({0}) / sum(exp({0})))",
    "exp({0} / temperature)",
    "({1} * exp(3 * {0}))",
    "(2^{0} * (1 / sum(2^{0})))",
]
MODES = ["step"] * 3 + ["trace"] * 4 + ["plan", "plan", "trace plan", "sweep", "lookahead", "return", "solver"]


@dataclass(frozen=True)
class Place:
    """What an expression may mention."""

    states: tuple[str, ...]
    actions: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    rows: tuple[str, ...] = ()  # such as value and mu
    members: tuple[str, ...] = ()  # random indices below 2
    random: bool = True


class Writer:
    def __init__(self, random: Random):
        self.random, self.one = random, random.choice
        self.names = random.sample(NAMES, len(NAMES)) + [f"v{i}" for i in range(99)]
        self.lines, self.params, self.functions = [], [], []
        self.tables = {"Q": (0, "s, a")}  # members and axes
        self.mode = self.one(MODES).split()

    def maybe(self, chance):
        return self.random.random() < chance

    def name(self):
        return self.names.pop(0)

    def pick(self, *options):
        """Call one of the options. Those that are false do not apply."""
        return self.one([option for option in options if option])()

    def place_in(self, table, at, state=None, action=None, member=False):
        """An entry of a table; or a row, if it has actions and `action` is false."""
        members, axes = self.tables[table]
        computed = ["min(step, 1)", "step / 20"] * bool(at.numbers and self.maybe(0.3))
        index = (
            [self.one([*at.members, *computed, str(members - 1), "0"])]
            if members and (member or self.maybe(0.6))
            else []
        )
        index += [state or self.one(at.states)] if axes else []
        index += [action] if action and "a" in axes else []
        return f"{table}[{', '.join(index)}]" if index else table

    def having(self, *axes):
        return [name for name, (_, own) in self.tables.items() if own in axes]

    def number(self, at, depth):
        def number():
            return self.number(at, depth - 1)

        def row():
            return self.row(at, self.one(at.states), depth - 1)

        if depth <= 0:
            return self.pick(
                lambda: self.one(["0", "1", "2", "0.5", "0.1", "3"]),
                lambda: self.one([*self.params, *at.numbers, "1"]),
                at.numbers and (lambda: self.one(at.numbers)),
                at.actions and (lambda: self.place_in(self.one([*self.tables]), at, action=self.one(at.actions))),
                self.having("", "s") and (lambda: self.place_in(self.one(self.having("", "s")), at)),
                at.random and (lambda: self.one(["random()", "normal()", "random_index(3)"])),
            )
        return self.pick(
            *[lambda: self.arithmetic(number, number)] * 3,
            *[lambda: f"{self.one(['max', 'min', 'sum', 'mean', 'logsumexp', 'count'])}({row()})"] * 3,
            lambda: f"(if {self.flag(at, depth - 1)} then {number()} else {number()})",
            lambda: f"({self.flag(at, depth - 1)} * {number()})",
            lambda: f"sum({self.policy(at, state := self.one(at.states), depth - 1)} * {self.row(at, state, 0)})",
            (at.actions or at.random) and (lambda: f"({row()})[{self.action(at, depth - 1)}]"),
            self.functions and (lambda: f"{self.one(self.functions)}({number()}, {number()})"),
            lambda: self.number(at, 0),
        )

    def arithmetic(self, first, second):
        """An element-wise formula that is mostly finite."""
        forms = ["({} + {})", "({} - {})", "({} * {})", "({1} - {0})", "({} / (1 + abs({})))", "max({}, {})"]
        forms += ["min({1}, {0})", "(-{} - {})", "tanh({})", "exp(-abs({}))", "log(1 + {}^2)", "sqrt(abs({}))"]
        forms += ["floor({})", "clip({}, -1, {})", "abs({})^0.7", "({} - ({} - 1))", "({} / 2 / 3)", "2^-abs({})"]
        forms += ["log(1 + exp({}))", "(exp({0}) / (exp({0}) + exp({1})))"]
        forms += ["({} / {})", "log({})", "({})^({})"] * self.maybe(0.1)
        return self.one(forms).format(first(), second())

    def row(self, at, state, depth):
        def row():
            return self.row(at, state, depth - 1)

        ensembles = [name for name in self.having("s, a") if self.tables[name][0]]
        if depth <= 0:
            return self.pick(
                *[lambda: self.place_in(self.one(self.having("s, a")), at, state)] * 3,
                at.rows and (lambda: f"{self.one(at.rows)}[{state}]"),
                at.random and self.maybe(0.5) and (lambda: f"{self.one(['random', 'normal'])}({state})"),
                ensembles
                and (
                    lambda: f"{self.one(['min', 'max', 'mean'])}({(z := self.one(ensembles))}[j, {state}] for j in {z})"
                ),
            )
        return self.pick(
            lambda: self.arithmetic(row, row),
            lambda: self.arithmetic(row, lambda: self.number(at, depth - 1)),
            lambda: f"(if {self.mask(at, state, depth - 1)} then {row()} else {self.number(at, depth - 1)})",
            lambda: f"({self.mask(at, state, depth - 1)} * {row()})",
            lambda: self.policy(at, state, depth - 1),
            row,
        )

    def mask(self, at, state, depth):
        return self.pick(
            lambda: f"({self.row(at, state, depth)} {self.comparison()} {self.number(at, depth)})",
            lambda: f"({(row := self.row(at, state, depth))} == max({row}))",
            (at.actions or at.random) and (lambda: f"(actions({state}) {self.one(['==', '!='])} {self.action(at, 0)})"),
        )

    def comparison(self):
        return self.one(["<", "<=", ">", ">=", "==", "!="])

    def flag(self, at, depth):
        return self.pick(
            lambda: f"({self.number(at, depth)} {self.comparison()} {self.number(at, 0)})",
            at.flags and (lambda: self.one(at.flags)),
            at.actions and (lambda: f"({self.action(at, depth)} == {self.one(at.actions)})"),
            depth and (lambda: f"({self.flag(at, depth - 1)} {self.one(['and', 'or'])} not {self.flag(at, 0)})"),
        )

    def action(self, at, depth):
        state = self.one(at.states)
        return self.pick(
            at.actions and (lambda: self.one(at.actions)),
            at.random and (lambda: f"{self.one(['argmax', 'argmin'])}({self.row(at, state, depth)})"),
            at.random and depth and (lambda: f"sample({self.policy(at, state, depth - 1)})"),
        )

    def policy(self, at, state, depth):
        def policy():
            return self.policy(at, state, depth - 1)

        return self.pick(
            lambda: f"{self.one(['greedy', 'softmax', 'uniform'])}({self.row(at, state, depth)})",
            lambda: f"epsilon_greedy({self.row(at, state, depth)}, {self.one(['0.3', *self.params[:1]])})",
            lambda: f"uniform({self.mask(at, state, 0)})",
            lambda: self.one(SOFTMAXES).format(self.row(at, state, 0), self.mask(at, state, 0)),
            depth > 0 and (lambda: f"mix(0.4, {policy()}, {self.one([policy(), self.row(at, state, 0)])})"),
        )

    def statements(self, at, count, depth, learns=None):
        """A block. It has the line `learns` somewhere, if that is given."""
        lines, before = [], self.random.randint(0, count)
        for i in range(count + 1):
            if i == before:
                lines += [learns] if learns else []
            elif (kind := self.one(["let", "let", "assign", "assign", "row", "if", "for"])) == "let":
                name, sort = self.name(), self.one(["numbers", "numbers", "flags", "actions", "members"])
                make = {"numbers": self.number, "flags": self.flag, "actions": self.action}.get(sort)
                lines.append(f"let {name} = {make(at, 2) if make else 'random_index(2)'}")
                at = replace(at, **{sort: (*getattr(at, sort), name)})
            elif kind == "if" and depth:
                lines += [f"if {self.flag(at, 1)} {{", *self.statements(at, 2, depth - 1)]
                lines += ["} else {", *self.statements(at, 1, depth - 1), "}"] if self.maybe(0.5) else ["}"]
            elif kind == "for" and (ensembles := [name for name in self.having("s, a") if self.tables[name][0]]):
                table = self.one(ensembles)
                lines += [f"for i in {table} {{", f"{table}[i, s, a] += 0.1 * i * {self.number(at, 1)}", "}"]
            elif kind == "row":
                state, table, name = self.one(at.states), self.one(self.having("s, a")), self.name()
                lines.append(f"let {name} = {self.row(at, state, 2)}")
                lines.append(self.change(self.place_in(table, at, state, member=True), name))
            else:
                entry = self.place_in(self.one([*self.tables]), at, action=self.action(at, 0), member=True)
                lines.append(self.change(entry, self.number(at, 2)))
        return lines

    def change(self, entry, value):
        forms = ["+= 0.1 * {}", "-= tanh({})", "= tanh({})", "*= tanh({})", "/= 1 + abs({})", "= {}"]
        return f"{entry} {self.one(forms).format(value)}"

    def declarations(self):
        for interval in self.random.sample(["[0, 1]", "(0, 1]"], self.random.randint(0, 2)):
            self.params.append(self.name())
            self.lines.append(f"param {self.params[-1]} = 0.4 in {interval}")
        if self.maybe(0.3):
            self.lines.append(f"def f(u, w) = {self.arithmetic(lambda: 'u', lambda: 'w')}")
            self.functions.append("f")
        if "solver" in self.mode:
            return
        for _ in range(self.random.randint(0, 3)):
            name, members, axes = self.name(), self.one([0, 0, 2, 3]), self.one(["s", "s, a", "s, a", ""])
            self.tables[name] = (members * bool(axes), axes)
            index = f"[{f'{members}, ' * bool(members)}{axes}]" if axes else ""
            keyword = self.one(["table", "table", "count"]) if axes else "scalar"
            self.lines.append(f"{keyword} {name}{index} = {self.one([0, 1, -0.5])}")
        schedules = {
            "alpha": ["1 / pair_visits^0.8", "linear(0.5, 0.1, 10, step)", "1 / (1 + state_visits)"],
            "epsilon": ["1 / sqrt(state_visits)", "exponential(1, 0.1, 0.8, episode)", "linear(1, 0, 20, step)"],
            "gamma": ["linear(0.5, 0.9, 10, step)"],
        }
        self.lines += [f"param {name} = {self.one(texts)}" for name, texts in schedules.items() if self.maybe(0.25)]

    def learner(self):
        mode, delayed = self.mode, self.mode[0] in ("lookahead", "return")
        double = not delayed and "sweep" not in mode and self.maybe(0.25)
        calm = "sweep" in mode  # a priority may not be random
        state = Place(("s",), random=not calm)
        ahead = Place(("s'",), ("a'",) * (not calm), rows=("value", "mu", "pi"), random=not calm)
        step = replace(ahead, states=("s", "s'"), actions=("a", *ahead.actions), flags=("terminated", "truncated"))
        step = replace(step, numbers=("r", "r", "discount", "step", "pair_visits", "state_visits", "episode"))
        if double:
            self.tables["Q"] = (2, "s, a")
        elif self.maybe(0.2):
            self.tables["Q"] = (3, "s, a")
            self.lines.append("table Q[3, s, a] = 0.5")
        if self.maybe(0.2):
            self.lines.append(f"value: Q[s] + {self.row(replace(state, random=False), 's', 1)}")
        state = replace(state, rows=("value",), numbers=("state_visits", "step"))
        if self.maybe(0.6):
            own = [self.policy(state, "s", self.one([0, 1, 2]))] * 4 + [f"argmax({self.row(state, 's', 1)})"] * (
                not calm
            )
            self.lines.append(f"policy: {self.one([*own, self.row(state, 's', 1), 'softmax', 'greedy', 'uniform'])}")
        presets = ["max", "expectation", f"expectation under {self.policy(state, 's', 1)}", *["sample"] * (not calm)]
        target = self.one(presets)
        if self.maybe(0.5):
            target = (
                self.number(ahead if delayed else replace(step, numbers=step.numbers[3:]), 3)
                + " + mean(other[s'])" * double
            )
        if "return" in mode:
            target = self.one(["return", "return, every visit", "return, first visit"])
        self.lines.append(f"target: {'double ' * double}{target}")
        self.lines += self.clauses(step)
        if self.tables["Q"][0] == 3 or self.maybe(0.7):
            self.lines += self.update(Place(("s",), ("a",), ("G", "step"), rows=("mu",)) if delayed else step, double)

    def clauses(self, step):
        def some(*options):
            return "".join(f", {option}" for option in options if self.maybe(0.4))

        if "trace" in self.mode:
            mark = self.one(["accumulating", "clipped", "dutch", f"0.5 * E + tanh({self.number(step, 1)})"])
            yield f"trace: {mark}{some('watkins', 'clearing', f'decay 1.1 * tanh({self.number(step, 2)})')}"
        bonus = f"bonus 0.1 * {self.number(replace(step, numbers=('sqrt(tau)',) * 4, flags=()), 1)}"
        if "plan" in self.mode:
            model = self.one(["", "", ", last outcome", ", last outcome, untried"])
            yield f"planning: {self.one(['2', 'min(3, 1 + episode)'])}{model}{some(bonus)}"
        if "sweep" in self.mode:
            order = self.one(["prioritized", f"priority abs({self.number(step, 2)})"])
            yield f"planning: 3, {order}{some('untried', bonus)}"
        if "lookahead" in self.mode:
            yield "lookahead: 3"

    def update(self, at, double):
        at = replace(at, random=True)
        member = f"{self.one(['random_index(3)', '1'])}" if self.tables["Q"][0] == 3 else ""
        learns = f"Q[{member}{', ' * bool(member)}s, a] += alpha * delta"
        if "trace" in self.mode:
            learns = f"Q{f'[{member}]' * bool(member)} += alpha * delta * E"
            if (others := self.having("s")) and self.maybe(0.5):
                table = self.one(others)
                spread = f"{table}{'[1]' * bool(self.tables[table][0])} += alpha * delta * E"
                learns = f"{spread}\nQ[{member}{', ' * bool(member)}s, a] += alpha * delta"
        return ["update {", *self.statements(at, self.random.randint(0, 5), 2, learns), "}"]

    def text(self):
        self.declarations()
        if "solver" in self.mode:
            target = self.number(Place(("s'",), random=False), 3)
            self.lines += ["solve: value iteration", f"target: 0.5 * max(Q[s']) + 0.1 * tanh({target})"]
        else:
            self.learner()
        return "\n".join(self.lines) + "\n"
