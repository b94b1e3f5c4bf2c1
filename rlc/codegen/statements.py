"""Statements to lines of Python."""

from rlc import ir
from rlc.codegen.sampling import Sampling
from rlc.codegen.shortcuts import SEARCHED
from rlc.passes.traces import TRACE


class Statements(Sampling):
    def run(self, block: ir.Block) -> None:
        for statement in block:
            match statement:
                case ir.Let(name, number, value):
                    self.lets[number] = self.namer.fresh(name)
                    self.emit(f"{self.lets[number]} = {self.text(value)}")
                case ir.Assign():
                    self._assign(statement)
                case ir.When(condition, then, otherwise):
                    with self.block(f"if {self.text(condition)}:"):
                        self.run(then)
                    if otherwise:
                        with self.block("else:"):
                            self.run(otherwise)
                case ir.For() if self.in_stretches(statement, self.run):
                    pass
                case ir.For(_, body):
                    with self.rounds(statement, frozenset(ir.tables_written(body))):
                        self.run(body)
                case ir.Break():
                    self.emit("break")
                case ir.Require(violated, fault):
                    self._require(violated, fault)
                case _:
                    self.emit(self._on_trace(statement))
                    self._forget(TRACE)

    def _forget(self, table: str) -> None:
        self.forget(lambda expr: table in ir.tables_read(expr))

    def _assign(self, statement: ir.Assign) -> None:
        entry = statement.entry
        new = ir.Op(statement.operator, (entry, statement.value)) if statement.operator else statement.value
        if entry.over and new.over and self.is_vector(entry) and self.loads_at_once(new):
            self.emit(f"rows.store({self.entry(ir.Read(entry.table, entry.index[:-1]))}, 0, {self.vector(new)})")
            self._forget(entry.table)
            return
        action = self.b if entry.over else None
        if entry.table == self.leader_table:
            value = self.assign("new", self.text(new))
            self._update_leaders(entry, value)
            line = f"{self.entry(entry)} = {value}"
        else:
            line = f"{self.entry(entry, action)} {statement.operator}= {self.text(statement.value, action)}"
        if entry.over:
            with self.each_action(entry.over):
                self.emit(line)
        else:
            self.emit(line)
        self._forget(entry.table)
        self.just_written.add(entry.table)

    def _update_leaders(self, entry: ir.Read, value: str) -> None:
        """Before the entry gets its new value."""
        s, a = (self.variable(part, "index") for part in entry.index)
        with self.block(f"if rt.rarely({self.of_leaders('is_upset', entry.index[0], a, value)}):"):
            self.emit(self.spell(self.module.search_line(s, a, value)))
            if self.module.shortcuts.notes_searches:
                self.emit(f"{self.use(SEARCHED)}[0] = True")

    def _require(self, violated: ir.Expr, fault: ir.Fault) -> None:
        if (passed := ir.Named("passed", violated)) in self.computed:
            return
        self.fault_if(self.text(violated), fault)
        self.computed[passed] = "True"

    def _on_trace(self, statement: ir.Statement) -> str:
        """The runtime takes a trace over states as one with a single action."""
        buffer = self.module.table(TRACE)
        columns = "" if ir.N_ACTIONS in buffer.shape else "[:, np.newaxis]"
        trace, active = f"{self.use(buffer)}{columns}", self.module.variable("trace.active")
        match statement:
            case ir.Mark(place, value):
                index = ", ".join(map(self.text, place)) + (", 0" if columns else "")
                return f"rt.mark({trace}, {self.use(active)}, {index}, {self.text(value)})"
            case ir.ClearOthers(state):
                return f"rt.clear_others({trace}, {self.text(state)}, {self.text(ir.A)})"
        assert isinstance(statement, ir.Fold)
        name, member = statement.table, statement.member
        table = self.entry(ir.Read(name, member)) if member else self.use(self.module.table(name))
        change, decay = self.text(statement.change), self.text(statement.decay)
        self._forget(name)
        return f"rt.fold({table}{columns}, {trace}, {self.use(active)}, {change}, {decay})"
