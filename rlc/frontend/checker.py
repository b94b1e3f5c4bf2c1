"""A spec's declarations to a whole algorithm or solver."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Literal, TypedDict

from rlc import ir
from rlc.frontend import algebra, steps
from rlc.frontend.claims import Claims
from rlc.frontend.clocks import with_clocks_kept
from rlc.frontend.declarations import HOOKS, declare
from rlc.frontend.definitions import with_definitions
from rlc.frontend.effects import baselines, ingredients, only_accumulates
from rlc.frontend.intent import check_intent
from rlc.frontend.mistakes import Mistake, Report, Reported
from rlc.frontend.names import Names
from rlc.frontend.parser import Syntax, parse
from rlc.frontend.scope import AT_NEXT_STATE, AT_RETURN, AT_STATE, AT_TRANSITION, Gathered, Scope
from rlc.frontend.spreading import Spreading
from rlc.frontend.starts import computed_starts
from rlc.frontend.statements import Statements
from rlc.ir import Expr, Kind
from rlc.passes.expectations import with_closed_forms
from rlc.support.diagnostics import Diagnostic, Span, SpecError, suggest

MAX_UPDATE_SIZE = 20_000
MAX_NESTED_LOOPS = 8  # Python allows 20, and each may lie in a loop over actions
_METHODS: tuple[ir.Method, ...] = ("value iteration", "policy iteration", "relative value iteration")


def check(source: str, name: str, path: str, settings: Mapping[str, str], edition: int, is_tiled: bool) -> ir.Spec:
    """Text to IR. `settings` give parameters other defaults, as the text of numbers or expressions."""
    report = Report()
    with report.collecting():
        tree = parse(source)
        declared = replace(declare(tree, report), is_over_tiles=is_tiled)
        spec = _Checker(Names(declared, report, settings, edition), tree, name, path, source).spec()
    if report.diagnostics:
        raise SpecError(path, source, report.diagnostics)
    return spec


@cache
def _standard_update(traced: bool) -> Syntax:
    return parse("update { Q += alpha * delta * E }" if traced else "update { Q[s, a] += alpha * delta }").parts[0]


def _no_target() -> Mistake:
    return Mistake(Span(), "this spec has no target", "add a clause such as `target: max`")


def _suits_a_solver(node: ir.Node) -> bool:
    if isinstance(node, ir.Read):
        return node == ir.Read("Q", (ir.S_NEXT, ir.Each(ir.S_NEXT)))
    return not isinstance(node, ir.Draw | ir.Sample | ir.Loop | ir.Extent | ir.At)


class _Common(TypedDict):
    """What algorithms and solvers both have."""

    name: str
    path: str
    source: str
    edition: int
    parameters: tuple[ir.Parameter, ...]
    schedules: tuple[tuple[str, str], ...]
    settings: tuple[tuple[str, str], ...]
    claims: tuple[ir.Claim, ...]
    preset: str | None


class _Checker:
    def __init__(self, names: Names, tree: Syntax, name: str, path: str, source: str) -> None:
        self.names, self.clauses, self.report = names, names.clauses, names.report
        self._name, self._path, self._source = name, path, source
        main = self.clauses.target or self.clauses.solve
        whole = replace(tree, span=Span(), text="this spec")
        self.at = main.at.parts[0] if main else next(iter(names.declared.blocks), whole)
        self._has_a_rule = bool(main or names.declared.blocks)

    def spec(self) -> ir.Spec:
        if not self._has_a_rule and self.names.declared.misspelt_clause:
            raise Reported
        if not (self._has_a_rule or self.clauses.policy):
            raise _no_target()
        spec: ir.Spec | None = None
        with self.report.collecting():
            spec = self._solver() if self.clauses.solve else self._algorithm()
        claims = Claims(self.names, spec).all()
        check_intent(self.names, spec)
        if spec is None:
            raise Reported
        spec = replace(spec, claims=claims)
        return with_definitions(self.names, spec) if isinstance(spec, ir.Algorithm) else spec

    def _common(self) -> _Common:
        """Once all else is checked, since a parameter exists only if something uses it."""
        if self.report.diagnostics:
            raise Reported
        return _Common(
            name=self._name,
            path=self._path,
            source=self._source,
            edition=self.names.edition,
            parameters=self.names.parameters.numeric(),
            schedules=self.names.parameters.scheduled(),
            settings=tuple(self.names.settings.items()),
            claims=(),
            preset=self.clauses.standard_target,
        )

    def _target(self, scope: Scope) -> Expr:
        self.names.used.add("target")
        return self.names.target(self.at, scope)

    def _solver(self) -> ir.Solver:
        clause = self.clauses.solve
        assert clause is not None and clause.body is not None
        word = clause.body.word
        method = next((method for method in _METHODS if method == word), None)
        if method is None:
            raise Mistake(clause.body.span, f"unknown solver '{word}'", suggest(word, _METHODS))
        scope = Scope("a solver's target", {"s'": ir.S_NEXT})
        greedy = ir.Reduce(ir.Read("Q", (ir.S_NEXT, ir.Each(ir.S_NEXT))), "max")
        target = self._target(scope) if self.clauses.target else greedy
        gamma = None if method == "relative value iteration" else self.names.parameter("gamma", self.at, scope)
        if gamma not in (None, ir.Param("gamma")) or self.names.parameters.scheduled():
            raise Mistake(clause.at.span, "a solver has no clocks, so its parameters are plain numbers", "give numbers")
        is_plain = self.names.table("Q") == ir.Table("Q", (ir.STATES, ir.ACTIONS), self.names.table("Q").initial or 0.0)
        if not is_plain or not all(map(_suits_a_solver, ir.walk([target]))):
            fix = "remove draws, loops, sizes, numbered entries and other tables"
            raise Mistake(self.at.span, "a solver's target may read only the row Q[s']", fix)
        is_greedy = with_closed_forms(target) == greedy
        if method != "value iteration" and not is_greedy:
            raise Mistake(self.at.span, f"{method} improves greedily", "use `solve: value iteration` with this target")
        return ir.Solver(**self._common(), target=target, method=method, is_greedy=is_greedy)

    def _algorithm(self) -> ir.Algorithm:
        """Each section is checked even if another has a mistake."""
        at_state = Scope("a policy", AT_STATE)
        update = value = choice = planning = returns = None
        with self.report.collecting():
            update = self._update("counts" if self.clauses.prioritized else "all")
        with self.report.collecting():
            value = self.names.state_row("value", ir.S, self.at, at_state)
        with self.report.collecting():
            choice = ir.Sample(self.names.state_row("mu", ir.S, self.at, at_state), self.names.new_site())
        hooks = dict.fromkeys(HOOKS, ir.Block())
        for moment in self.names.declared.hooks:
            with self.report.collecting():
                hooks[moment] = self._hook(moment)
        on_run, begin, end = hooks["run"], hooks["episode start"], hooks["episode end"]
        estimates_return = update is None or value is None or self._estimates_return(value, update, [begin, end])
        with self.report.collecting():
            planning = self._planning() if self.clauses.planning and not self.clauses.delayed else None
        with self.report.collecting():
            returns = self._returns(estimates_return, update or ()) if self.clauses.delayed else None
        q0_table = stored = None
        rule = (*(update or ()), *begin, *end)
        if not self.report.diagnostics:
            assert value is not None and choice is not None
            if self._is_strategy(choice, rule, on_run):
                value, estimates_return = self._probabilities_of_strategy(choice), False
                q0_table = ir.Table("Q", (ir.STATES, ir.ACTIONS), role="unused")
            else:
                q0_table = self._q0_table(value, (*rule, *(planning.update if planning else ())))
            stored = self._steps([*rule, *([returns.bootstrap] if returns else [])], end)
        nodes = [*rule, *on_run, *filter(None, (value, choice)), *_nodes_of(planning), *_nodes_of(returns)]
        if max(map(_nested_loops, nodes), default=0) > MAX_NESTED_LOOPS:
            raise Mistake(self.at.span, f"loops lie more than {MAX_NESTED_LOOPS} deep", "keep partial sums in a table")
        start = computed_starts(self.names, {name for node in nodes for name in ir.tables_read(node)}, q0_table)
        common = self._common()
        assert update is not None and value is not None and choice is not None and q0_table is not None
        spec = ir.Algorithm(
            **common,
            target=self.names.first_target,
            tables=(),
            q0_table=q0_table,
            value=value,
            estimates_return=estimates_return,
            choice=choice,
            arrive=(),
            update=update,
            error=_error(update),
            tick=(),
            planning=planning,
            returns=returns,
            start=start + on_run,
            begin=begin,
            end=end,
            steps=stored,
            under=self._target_policy(),
        )
        return with_clocks_kept(replace(spec, tables=self._tables_in_use(spec)), self.clauses.double)

    def _is_strategy(self, choice: ir.Sample, rule: ir.Block, on_run: ir.Block) -> bool:
        """Whether it has a policy and learns no values. It may remember a few numbers of the steps that it sees."""
        clauses, nodes = self.clauses, list(ir.walk([choice, *rule, *on_run]))
        if not clauses.policy or clauses.target or clauses.value or clauses.planning or clauses.trace:
            return False
        used = {node.table for node in nodes if isinstance(node, ir.Read)} & self.names.tables.keys()
        fixed = ir.tables_written(on_run) - ir.tables_written(rule) - {"Q"}
        tables = [table for table in map(self.names.table, used - fixed) if table.role == "table"]
        has_values = any({ir.STATES, ir.ACTIONS} & set(table.axes) for table in tables)
        return not (has_values or clauses.delayed or ir.A_NEXT in nodes or _loops_over_steps(nodes))

    def _probabilities_of_strategy(self, choice: ir.Sample) -> Expr:
        if probabilities := ir.marginal(choice.row):
            return probabilities
        at = self.clauses.policy.at if self.clauses.policy else self.at
        fix = "write it as probabilities, as in `mix(0.1, uniform(s), actions(s) == 1)`"
        raise Mistake(at.span, "this fixed strategy acts on random numbers, and has no formula for its chances", fix)

    def _target_policy(self) -> Expr | None:
        if not (self.clauses.target and self.clauses.target.under and "pi" in self.names.used):
            return None
        return ir.marginal(self.names.state_row("pi", ir.S, self.at, Scope("a policy", AT_STATE)))

    def _estimates_return(self, value: Expr, update: ir.Block, hooks: list[ir.Block]) -> bool:
        declared = bool(self.clauses.value and "preferences" in self.clauses.value.options)
        changes = [node.entry for node in ir.walk(update) if isinstance(node, ir.Assign)]
        by_rows = any(entry.over and entry.table in ir.tables_read(value) for entry in changes)
        is_an_actor = by_rows or ("mu" in self.names.used and not isinstance(value, ir.Repeat))
        if self.names.read_value_for_q and (declared or is_an_actor or self._has_idle_critic(value, update)):
            fix = "write the error out, as in `let delta = r + discount * V[s'] - V[s]`, or use G"
            self.report.diagnostics.append(Diagnostic(self.at.span, "a preset reads Q here, which nothing learns", fix))
        learning = [block for block in (update, *hooks) if ir.tables_written(block) & ir.tables_read(value)]
        return not (declared or (learning and all(only_accumulates(value, block) for block in learning)))

    def _has_idle_critic(self, value: Expr, update: ir.Block) -> bool:
        """Whether a table over states only piles up the standard `delta`, which is the error of values over actions."""
        if isinstance(value, ir.Repeat) or "delta" not in self.names.used:
            return False
        return any(
            change.entry.index == (ir.S,)
            and change.entry.table not in ir.tables_read(value)
            and change.entry not in parts
            and any(isinstance(part, ir.LetVar) and part.name == "delta" for part in parts)
            for change, parts in ingredients(update)
            if change.operator == "+"
        )

    def _q0_table(self, value: Expr, learning: ir.Block) -> ir.Table:
        """Of the tables behind the values, the first that is no count or clock; one over states if there is one."""
        if not self._has_a_rule:
            raise _no_target()
        if not ir.tables_read(value) & ir.tables_written(learning):
            at = self.clauses.value.at if self.clauses.value else self.clauses.update or self.at
            fix = "change Q in the update, or say which values you learn, as in `value: V[s]`"
            raise Mistake(at.span, "the update changes nothing that the learned values depend on", fix)
        tables = [self.names.table(node.table) for node in ir.walk([value]) if isinstance(node, ir.Read)]
        return min(tables, key=lambda table: (table.role != "table", ir.STATES not in table.axes))

    def _tables_in_use(self, spec: ir.Algorithm) -> tuple[ir.Table, ...]:
        """With the clocks. Those behind the values come first."""
        used = {node.table for node in spec.nodes if isinstance(node, ir.Read)}
        used |= {ir.TIME} if spec.steps or ir.OWN_TIME in spec.nodes else set()
        used |= {ir.BEGUN} if spec.begin else set()
        tables = [self.names.table(name) for name in self.names.tables if name in used]
        tables.sort(key=lambda table: table.name not in ir.tables_read(spec.value) or table.role != "table")
        tables += [spec.q0_table] if spec.is_strategy else []
        if not any({ir.STATES, ir.ACTIONS} & set(table.axes) for table in tables):
            raise Mistake(self.at.span, "this spec learns nothing about states", "use Q, or declare `table V[s]`")
        return tuple(tables)

    def _update(self, changes: Literal["all", "tables", "counts"]) -> ir.Block:
        gathered = Gathered(changes)
        if not (self.clauses.update or self.clauses.target):  # it learns in its hooks
            if clause := self.clauses.trace or self.clauses.planning or self.clauses.lookahead:
                raise Mistake(clause.at.span, "this needs a target or an update", "add one, or remove this line")
            return ()
        scope = Scope("an update", AT_TRANSITION, gathered, in_block=True, first_step=ir.ZERO)
        if self.clauses.delayed:
            scope = replace(scope, place="an update from a return", inputs=AT_RETURN)
            scope = replace(scope, time=ir.OWN_TIME, first_step=ir.OWN_TIME)
        if self.clauses.double:
            gathered.learner = gathered.before_update(
                "k", ir.Draw("index", self.names.new_site(), (ir.Const(2, Kind.INDEX),))
            )
            scope = replace(scope, learner=gathered.learner)
        if changes == "tables":
            scope = self._planned(scope)
        own, trace = self.clauses.update, None if self.clauses.delayed else self.clauses.trace
        at = own or _standard_update(bool(trace))
        mistakes = len(self.report.diagnostics)
        caller = None if own else replace(self.at, text=at.parts[0].text.strip("{ }"))
        spreading = Spreading(self.names, scope)
        body = spreading.around(Statements(self.names, spreading).block(at.parts[0], replace(scope, caller=caller)))
        if trace and not spreading.is_used and len(self.report.diagnostics) == mistakes:
            raise Mistake(trace.at.span, "the update never uses this trace", "write `Q += alpha * delta * E` in it")
        return _limited((*gathered.opening, *body), "the update", self.at)

    def _hook(self, moment: str) -> ir.Block:
        scope = Scope(f"`on {moment}`", {}, in_block=True, time=None)
        if moment == "episode start":
            scope = Scope(scope.place, AT_STATE, in_block=True)
        elif moment == "episode end":
            scope = Scope(scope.place, AT_TRANSITION, in_block=True, first_step=ir.ZERO)
        at = self.names.declared.hooks[moment]
        body = Statements(self.names).block(at, scope)
        return _limited((*scope.gathered.opening, *body), "this hook", at)

    def _steps(self, nodes: list[ir.Node], end: ir.Block) -> ir.Steps | None:
        if not _loops_over_steps(nodes):
            return None

        def odds(state: Expr, action: Expr) -> Expr:
            row = ir.marginal(self.names.state_row("mu", state, self.at, Scope("a policy", AT_STATE)))
            assert row is not None  # or reading mu would have been refused
            return ir.At(row, action, "mu")

        has_window = self.clauses.lookahead and not _loops_over_steps(list(end))
        return ir.Steps(steps.columns(nodes, odds), self.names.parameters.as_size("n", self.at) if has_window else None)

    def _planned(self, scope: Scope) -> Scope:
        """The scope of a planned transition, which is never truncated and whose reward includes the bonus."""
        scope = replace(scope, inputs={**AT_TRANSITION, "truncated": ir.FALSE}, time=None, first_step=None)
        scope = replace(scope, place="a planned step") if scope.in_block else scope
        if not (bonus := self.clauses.plan_options.get("bonus")):
            return scope
        reward = algebra.op("+", ir.R, self.names.single_number(bonus, replace(scope, in_block=False)))
        return replace(
            scope, inputs={**scope.inputs, "r": scope.gathered.before_update("r", reward) if scope.in_block else reward}
        )

    def _planning(self) -> ir.Planning:
        options = self.clauses.plan_options
        at_step = Scope("the number of planning steps", AT_STATE)
        steps = self.names.parameter("planning", self.at, at_step)
        planning = ir.Planning(steps, self._update("tables"), "last outcome" in options, "untried" in options)
        if ir.sites([steps]):
            raise Mistake(self.at.span, "the number of planning steps cannot be random", "remove the draw")
        if size := options.get("replay"):
            return replace(planning, replay=self.names.parameters.as_size("replay", size))
        if not (at := self.clauses.prioritized):
            return planning
        if self.clauses.double:
            raise Mistake(at.span, "a priority cannot be random, and a double target tosses a coin", "drop `double`")
        scope = self._planned(Scope("a priority", AT_TRANSITION, Gathered("tables")))
        own = options.get("priority")
        priority = self.names.single_number(own, scope) if own else self.names.default(scope, at, "priority")
        threshold = self.names.parameter("theta", at, scope)
        if ir.sites([priority, threshold]) or ir.mentions([priority, threshold], ir.A_NEXT):
            raise Mistake(at.span, "a priority cannot be random or use a'", "use a target such as max or expectation")
        return replace(planning, last_outcome=True, priority=priority, threshold=threshold)

    def _returns(self, estimates_return: bool, update: ir.Block) -> ir.Returns:
        scope = Scope("the end of a return", AT_NEXT_STATE)
        target = self.clauses.target
        gamma = self.names.parameter("gamma", self.at, scope)
        if ir.sites([gamma]) or {ir.S_NEXT, ir.A_NEXT, ir.Read(ir.TIME)} & set(ir.walk([gamma])):
            raise Mistake(self.at.span, "one gamma discounts a whole return", "let it depend on step or episode only")
        makes_own_return = _loops_over_steps(list(update)) and not ir.mentions(update, ir.G)
        bootstrap: Expr = ir.ZERO if makes_own_return else ir.If(ir.TERMINATED, ir.ZERO, self._target(scope))
        if self.clauses.monte_carlo:
            if not estimates_return and self.names.edition > 1:
                # Preferences say nothing of the rewards that a time limit has cut off, but a baseline does.
                match baselines(update):
                    case [ir.Read(table, (ir.S,))]:
                        bootstrap = ir.If(ir.TERMINATED, ir.ZERO, ir.Read(table, (ir.S_NEXT,)))
                    case found if ir.Read("Q", (ir.S, ir.A)) not in found:
                        bootstrap = ir.ZERO
            return ir.Returns(None, gamma, bootstrap, first_visit=not (target and "every visit" in target.options))
        return ir.Returns(self.names.parameter("n", self.at, scope), gamma, bootstrap)


def _limited(block: ir.Block, what: str, at: Syntax) -> ir.Block:
    if sum(statement.size for statement in block) > MAX_UPDATE_SIZE:
        raise Mistake(at.span, f"{what} expands to over {MAX_UPDATE_SIZE:,} terms", "simplify it, or use a loop")
    return block


def _error(update: ir.Block) -> ir.LetVar | ir.Cell | None:
    """The first `delta` of an update, outside any `if` or `for`."""
    for statement in update:
        match statement:
            case ir.Let("delta", _, value) if value.kind is Kind.NUMBER:
                return statement.variable
            case ir.Assign(ir.Cell(name="delta") as cell):
                return cell
    return None


def _nodes_of(section: ir.Planning | ir.Returns | None) -> list[ir.Node]:
    """Its expressions and statements."""
    fields = vars(section).values() if section else ()
    parts = [part for field in fields for part in (field if isinstance(field, tuple) else [field])]
    return [part for part in parts if isinstance(part, ir.Node)]


def _nested_loops(node: ir.Node) -> int:
    return isinstance(node, ir.Looping) + max(map(_nested_loops, node.children), default=0)


def _loops_over_steps(nodes: list[ir.Node]) -> bool:
    return any(isinstance(node, ir.Loop) and node.is_over_steps for node in ir.walk(nodes))
