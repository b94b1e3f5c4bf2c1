"""Which of some parameters each number depends on, by its formula or by the conditions that it is set under."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from rlc import ir
from rlc.ir import Kind

Names = frozenset[str]


class Dependence:
    """For routines without rows, whose lets all have different numbers."""

    def __init__(self, routines: Iterable[ir.Routine], parameters: Collection[str]) -> None:
        self._parameters, blocks = parameters, [routine.body for routine in routines]
        self._found = defaultdict[str | int, Names](frozenset)  # for each table or cell by name, and let by number
        self.steers = False  # whether any decides an index or the length of a loop
        before = None
        while (known := {key: names for key, names in self._found.items() if names}) != before:  # until none is added
            before = known
            for block in blocks:
                self._follow(block, frozenset())

    def of(self, node: ir.Node) -> Names:
        match node:
            case ir.Param(name):
                return frozenset([name] if name in self._parameters else [])
            case ir.LetVar(_, number):
                return self._found[number]
        names = frozenset[str]().union(*map(self.of, node.children))
        self.steers |= bool(names) and isinstance(node, ir.Expr) and node.kind not in (Kind.NUMBER, Kind.FLAG)
        return names | self._found[node.table] if isinstance(node, ir.Read) else names

    def _follow(self, block: ir.Block, conditions: Names) -> Names:
        """Returns what a `break` in it depends on."""
        breaks = frozenset[str]()
        for statement in block:
            match statement:
                case ir.Let(_, number, value):
                    self._found[number] |= self.of(value)
                case ir.Assign(entry, _, value):
                    self._found[entry.table] |= self.of(entry) | self.of(value) | conditions
                case ir.When(condition, then, otherwise):
                    breaks |= self._follow((*then, *otherwise), conditions | self.of(condition))
                case ir.For(loop, body):
                    if ends := self._follow(body, conditions | self.of(loop)):
                        self._follow(body, ends)
                        self.steers = True
                case ir.Break():
                    breaks |= conditions
        return breaks
