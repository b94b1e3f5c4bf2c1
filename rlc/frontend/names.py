"""What each name in a spec means."""

import math
from collections.abc import Mapping
from dataclasses import replace

from rlc import ir
from rlc.frontend import algebra
from rlc.frontend.clauses import Clause, Clauses
from rlc.frontend.declarations import RESERVED, Declarations, assigned, prelude
from rlc.frontend.expressions import Expressions
from rlc.frontend.functions import BUILTINS
from rlc.frontend.guards import Guard
from rlc.frontend.indices import Indices
from rlc.frontend.kinds import describe, number, row, same_state, scalar
from rlc.frontend.loops import Reduction
from rlc.frontend.mistakes import Mistake, Report, Reported
from rlc.frontend.parameters import OF_CLAUSE, Parameters
from rlc.frontend.parser import Syntax, name_at
from rlc.frontend.scope import CONSTANT, Gathered, Local, Scope, is_alias
from rlc.frontend.slips import name_fix
from rlc.frontend.steps import stored_odds
from rlc.frontend.tables import declare_tables, table_declaration
from rlc.frontend.text import spell
from rlc.frontend.traces import table_of_trace
from rlc.ir import Expr, Kind
from rlc.support.diagnostics import suggest

_ROWS = ("value", "mu", "pi", "other")
PROVIDED = (*RESERVED, *_ROWS, "G", "target", "delta", "tau")
OF_LOOPS = ("t", "n_states", "n_actions")  # provided too, but only as they are spelt here
_SORTS = {"let": "let", "declaration": "table", "param": "parameter"}
_SYNONYMS = {"replacing": "clipped", "boltzmann": "softmax", "random": "uniform", "monte_carlo": "return"}


class Names(Expressions):
    def __init__(self, declared: Declarations, report: Report, settings: Mapping[str, str], edition: int) -> None:
        super().__init__(declared, report, settings, edition)
        self.clauses = Clauses(declared, report)
        self.used: set[str] = set()  # of the provided names
        self.lets_used: set[str] = set()
        self.read_value_for_q = False
        self.first_target: Expr | None = None
        self._own = {"Q": "table"} | {
            name: _SORTS[at.rule] for name, at in (prelude().values | declared.values).items()
        }
        self._own |= {
            parameter.name: "parameter" for clause, parameter in OF_CLAUSE.items() if clause in declared.clauses
        }
        replay = self.clauses.plan_options.get("replay")
        self._own |= {"replay": "parameter"} if replay else {}
        self.parameters = Parameters(self)
        self.parameters.declare_all(replay)
        self.tables = declare_tables(self, self.parameters, self.clauses.double)
        if self.clauses.trace and (trace := table_of_trace(declared, self.tables)):
            self.tables[trace.name] = trace
        # A spec that learns other values, and leaves Q alone, has its presets read those.
        self._value_for_q = bool(edition > 1 and self.clauses.value) and not self._assigns_to_q()

    def _assigns_to_q(self) -> bool:
        if self.clauses.update is None and self.clauses.target:
            return True
        changed = {name for block in self.declared.blocks for name in assigned(block)}
        return "Q" in changed or ("q" in changed and "q" not in self._own)

    def guard(self, at: Syntax, scope: Scope) -> Guard:
        at = scope.caller or at
        place = f"line {at.span.line} of the spec, at `{' '.join(at.text.split())[:60]}`"
        place = f"the schedule of {scope.setting}" if scope.setting else place
        return Guard(place, self.edition, self.parameters.known, self.declared.is_over_tiles)

    def numbers(self) -> dict[str, float]:
        return self.parameters.numbers()

    def literal(self, at: Syntax, scope: Scope) -> Expr:
        value = float(at.parts[0].text)
        return self.parameters.lift(scope.schedule, at, value) if scope.schedule else ir.Const(value)

    def table(self, name: str) -> ir.Table:
        if table := self.tables[name]:
            return table
        raise Reported

    def ensemble(self, at: Syntax) -> ir.Table | None:
        return table if at.text in self.tables and (table := self.table(at.text)).members else None

    def across(self, at: Syntax, scope: Scope) -> Expr:
        return Reduction(self, at, scope).expr()

    def meaning(self, at: Syntax, scope: Scope, declaration: str = "param {} = 1") -> tuple[str, str]:
        """The sort of thing that a name refers to, and its proper spelling. Letter case matters only to tell apart."""
        if at.text in scope.locals:
            return "local", at.text
        if scope.place == CONSTANT and at.word != "inf":
            raise Mistake(at.span, f"'{at.text}' is not known in a constant", "write a number, such as 0.5 or 1/3")
        # A spec's own names hide provided ones, but not from the prelude.
        if at.text in self._own and not (scope.caller and at.text in PROVIDED):
            return self._own[at.text], at.text
        if at.text in OF_LOOPS:
            return "provided", at.text
        if at.text in PROVIDED or at.word in PROVIDED:
            return "provided", at.text if at.text in PROVIDED else at.word
        if at.word == "q" or at.word in prelude().values:
            name = "Q" if at.word == "q" else at.word
            return self._own[name], name
        if at.word in BUILTINS or at.word in prelude().functions or at.text in self.declared.functions:
            raise Mistake(at.span, f"'{at.text}' is a function", f"give its arguments, as in {at.text}(Q[s'])")
        fix = name_fix(at.text, [*scope.locals, *self._own, *PROVIDED, *OF_LOOPS[1:]], declaration.format(at.text))
        if at.text in ("states", "steps"):
            fix = f"it belongs to a loop, as in `for x in {at.text}`; the counts are n_states and t"
        if at.text in scope.gathered.named:
            fix = "a `let` lasts to the end of its own block: name `if CONDITION then X else Y` instead"
        raise Mistake(at.span, f"unknown name '{at.text}'", fix)

    def name(self, at: Syntax, scope: Scope) -> Expr:
        sort, name = self.meaning(at, scope)
        if sort == "local":
            return self._current(scope.locals[name], at, scope)
        if sort == "parameter":
            return self.parameters.read(name, at, scope)
        if sort == "table":
            return self.entry(name, at, [], scope)
        (self.lets_used if sort == "let" else self.used).add(name)
        if sort == "provided" and name == "target" and "G" in scope.inputs and "s'" not in scope.inputs:
            raise Mistake(at.span, "the target is already part of the return", "use the return G, or `delta`")
        if sort == "let" or name in ("target", "delta"):
            return self._definition(name, sort == "let", at, scope)
        return self._provided(name, at, scope)

    def _current(self, local: Local, at: Syntax, scope: Scope) -> Expr:
        if local.value is None:
            raise Reported
        self.spend(at, local.value.size // 10)
        if local.value.over and local.writes_before is not None:
            changed = ir.tables_read(local.value) & set(scope.gathered.writes[local.writes_before :])
            if changed:
                message = f"the row '{at.text}' reads {min(changed)}, which the update has changed since"
                fix = "use the row before that line, or name the single values that you need with `let`"
                raise Mistake(at.span, message, fix)
        return local.value

    def _definition(self, name: str, own: bool, at: Syntax, scope: Scope) -> Expr:
        """A top-level `let`, `target` or `delta`. In an update, it sees the tables as they were at the start."""
        key = (name, own, scope.learner, tuple(scope.inputs.items()), scope.time)
        if key not in scope.gathered.definitions:
            rounds = scope.rounds[: scope.rounds.index(scope.step) + 1] if scope.step in scope.rounds else ()
            inner = replace(scope.inside(name, at), in_block=False, rounds=rounds, is_repeated=False)
            if own:
                value = self.expr(self.declared.values[name].parts[1], inner)
            elif name == "target":
                value = self.target(at, inner)
            else:
                is_of_return = self.clauses.delayed and "G" in scope.inputs
                value = self.default(inner, at, *(("return", "delta") if is_of_return else ("delta",)))
            is_scalar = not (value.over or is_alias(value))
            scope.gathered.definitions[key] = (
                ir.Named(name, value, "let" if own else "provided") if is_scalar else value
            )
        value = scope.gathered.definitions[key]
        if scope.in_block and isinstance(value, ir.Named):
            is_remainder = own and isinstance(value.value, ir.Op) and value.value.name == "%"
            index = algebra.whole(value, self.sizes) if is_remainder else None  # which then needs no check
            return scope.gathered.before_update(name, index or value.value)
        return self._current(Local(value, scope.gathered.writes_before if scope.in_block else None), at, scope)

    def _provided(self, name: str, at: Syntax, scope: Scope) -> Expr:
        def pair() -> tuple[Expr, Expr]:
            return scope.input("s", at.span, name), scope.input("a", at.span, name)

        match name:
            case "inf":
                return ir.Const(math.inf)
            case "discount":
                terminated = scope.input("terminated", at.span, name)
                return ir.Discount(self.parameter("gamma", at, scope), terminated)
            case "n_states" | "n_actions":
                return ir.Extent(ir.Size.of(name))
            case "t" if scope.time is None:
                raise Mistake(at.span, f"t, the step within an episode, is not known in {scope.place}", "use `step`")
            case "t" if scope.time:
                return scope.time
            case "step" | "episode":
                return ir.Read(name)
            case "state_visits":
                return ir.Read(name, (scope.input("s", at.span, name),))
            case "pair_visits":
                learner = scope.gathered.learner
                s, a = pair()
                if self.clauses.double and not learner:
                    raise Mistake(at.span, "under `double`, only an update knows whose pair_visits", "keep a count")
                visits = ir.Read(name, (learner, s, a) if learner else (s, a))
                return algebra.op("max", visits, ir.ONE) if scope.gathered.changes == "tables" else visits
            case "tau" if self.clauses.planning:
                return algebra.op("-", ir.Read("step"), ir.Read(ir.LAST_TRIED, pair()))
            case "tau":
                raise Mistake(
                    at.span, "tau, the steps since a pair was tried, needs planning", "or write `param tau = 1`"
                )
            case "E" if name not in scope.inputs:
                fix = "with a trace clause, use it as a factor in `Q += alpha * delta * E`, or read an entry: E[s, a]"
                raise Mistake(at.span, "the trace E cannot be read here", fix)
            case "G" if not self.clauses.delayed:
                raise Mistake(at.span, "this spec has no return G", "add `lookahead: 4` or `target: return`")
            case _ if name in _ROWS:
                raise Mistake(at.span, f"{name} needs a state", f"write {name}[s] or {name}[s, a]")
        return scope.input(name, at.span)

    def parameter(self, name: str, at: Syntax, scope: Scope) -> Expr:
        """A standard parameter, or whatever the spec has put in its place."""
        return self.single_number(name_at(name, at.span), replace(scope.in_prelude(at), in_block=False))

    def default(self, scope: Scope, at: Syntax, *name: str) -> Expr:
        return self.expr(prelude().presets["default", *name], scope.in_prelude(at))

    def preset_or_expression(self, group: tuple[str, ...], at: Syntax, scope: Scope) -> Expr:
        """A clause's body: the name of one of the prelude's presets, or an expression."""
        presets = {key[-1]: body for key, body in prelude().presets.items() if key[:-1] == group}
        written = spell(at.text.strip())
        word = written.lower().replace("-", "_")  # as in ε-greedy
        if word in presets and written not in self.declared.values:
            return self.expr(presets[word], scope.in_prelude(at))
        if at.rule == "name" and written not in (*PROVIDED, *self._own):
            extra = {"target": ["double", "return"], "trace": ["none"]}.get(group[-1], [])
            fix = suggest(_SYNONYMS.get(word, word), [*presets, *extra])
            if (group[0], word) == ("trace", "watkins"):
                fix = "it is an option of a rule, as in `trace: clipped, watkins`"
            self.fail(Mistake(at.span, f"unknown {group[0]} '{at.text}'", fix), scope)
        return self.expr(at, scope)

    def target(self, at: Syntax, scope: Scope) -> Expr:
        clause = self.clauses.target
        if clause is None:
            raise Mistake(at.span, "this needs a target", "add a clause such as `target: max`")
        body = clause.body
        if self.clauses.monte_carlo or (body is None and clause.double):
            body = name_at("expectation" if self.clauses.monte_carlo else "max", clause.at.span)
        if body is None:
            raise Reported
        with self.report.collecting():
            group = ("target", "double") if self.clauses.double else ("target",)
            target = number(scalar(self.preset_or_expression(group, body, scope), body), body)
            self.first_target = self.first_target or target
            return target
        raise Reported

    def indexed(self, at: Syntax, index: list[Syntax], scope: Scope) -> Expr | None:
        sort, name = self.meaning(at, scope, table_declaration(index))
        if sort == "parameter":
            raise Mistake(at.span, f"the parameter {name} has no index", f"multiply with `{name} * (...)`")
        if (sort, name) == ("table", "Q") and scope.caller and self._value_for_q:
            self.read_value_for_q = True
            values = self.state_row("value", Indices(self, at, index, scope).state(), scope.caller, scope)
            if index[1:] and isinstance(values, ir.Repeat):
                return values.value
            return self.at_action(values, index[1:], scope) if index[1:] else values
        if sort == "table" or (sort == "provided" and name == "E" and name in self.tables):
            return self.entry(name, at, index, scope)
        if sort != "provided" or name not in _ROWS:
            return None
        self.used.add(name)
        if name == "other":
            if scope.learner is None:
                raise Mistake(at.span, "there is no other table here", "`other` belongs in `target: double ...`")
            other = algebra.op("-", ir.Const(1, Kind.INDEX), scope.learner, kind=Kind.INDEX)
            return self.entry("Q", at, index, scope, member=other)
        state = Indices(self, at, index, scope).state()
        values = self.state_row(name, state, at, scope)
        if self.edition > 1 and (probabilities := ir.marginal(values)):
            values = probabilities
        elif self.edition > 1 and index[1:]:  # a whole row is that of one draw, which is right on average
            fix = "write the policy as probabilities, as softmax and epsilon_greedy are"
            raise Mistake(
                at.span, f"{name} acts on random numbers, and has no formula for one action's probability", fix
            )
        entry = self.at_action(values, index[1:], scope, name) if index[1:] else values
        return stored_odds(state, entry, at) if name == "mu" and isinstance(state, ir.Stored) else entry

    def at_action(self, values: Expr, index: list[Syntax], scope: Scope, name: str = "") -> Expr:
        action = Indices(self, replace(index[0], text=name), index, scope).action()
        if isinstance(values, ir.Read):
            return ir.Read(values.table, tuple(action if part.over else part for part in values.index))
        return ir.At(values, action, name)

    def state_row(self, name: str, state: Expr, at: Syntax, scope: Scope) -> Expr:
        """The row `value`, `mu` or `pi` at a state."""
        place = "a value" if name == "value" else "a policy"
        learner = None if name == "mu" else scope.learner
        inner = replace(
            scope.inside(f"{name}[s]", at), place=place, inputs={"s": state}, learner=learner, in_block=False
        )
        time = algebra.op("+", scope.time, ir.ONE) if scope.time and ir.ending(state) else scope.time
        inner = replace(inner, gathered=Gathered(), time=time, first_step=None)
        with self.report.collecting():
            return self._value(at, state, inner) if name == "value" else self._policy(name, at, inner)
        raise Reported

    def _value(self, at: Syntax, state: Expr, scope: Scope) -> Expr:
        if not (body := _body(self.clauses.value)):
            return self.default(scope, at, "value")
        values = number(self.expr(body, replace(scope, inputs={"s": state, "a": ir.Each(state)})), body)
        same_state([ir.Each(state), values], body)
        if ir.sites([values]):
            raise Mistake(body.span, "a value cannot be random", "move the draw to the policy")
        return values if values.over else ir.Repeat(state, values)

    def _policy(self, name: str, at: Syntax, scope: Scope) -> Expr:
        target = self.clauses.target
        body = (target.under if name == "pi" and target else None) or _body(self.clauses.policy)
        if body is None:
            return self.expr(prelude().presets["policy", "epsilon_greedy"], scope.in_prelude(at))
        policy = self.preset_or_expression(("policy",), body, scope)
        if policy.kind is Kind.ACTION and not policy.over:
            state = scope.inputs["s"]
            return ir.Uniform(state, algebra.op("==", ir.Each(state), policy, kind=Kind.FLAG))
        if not policy.over and not ir.tables_read(policy) & {"Q"}:
            fix = "to take the action with that number, write `policy: actions(s) == ...`"
            raise Mistake(body.span, f"this is {describe(policy)}, but a row is needed", fix)
        same_state([ir.Each(scope.inputs["s"]), policy], body)
        return self.guard(body, replace(scope, caller=None)).distribution(number(row(policy, body), body))

    def entry(
        self,
        name: str,
        at: Syntax,
        index: list[Syntax],
        scope: Scope,
        writing: bool = False,
        member: Expr | None = None,
    ) -> Expr:
        """An entry or a row of a table. With no member named, an ensemble reads as the learner, or else as its mean."""
        member = member or (scope.learner if name == "Q" else None)
        return Indices(self, at, index, scope).entry(self.table(name), member, writing)


def _body(clause: Clause | None) -> Syntax | None:
    if clause and clause.body is None:
        raise Reported
    return clause.body if clause else None
