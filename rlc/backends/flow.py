"""What each variable of a function is, and what is done with it, in Numba's form of that function."""

import operator
from collections import defaultdict
from typing import Any

from numba.core import analysis, ir
from numba.core.ir_utils import build_definitions

_READERS = (len, min, max, sum)


class Flow:
    def __init__(self, function: Any) -> None:
        self._blocks = function.blocks
        self._definitions, self._readers = build_definitions(function.blocks), defaultdict(list)
        for statement in (each for block in function.blocks.values() for each in block.body):
            for variable in variables_read(statement):
                self._readers[variable.name].append(statement)

    def definition(self, variable: Any) -> Any:
        """Through any copies. None if there are several."""
        found = self._definitions[variable.name]
        only = found[0] if len(found) == 1 else None
        return self.definition(only) if isinstance(only, ir.Var) else only

    def constant(self, variable: Any) -> Any:
        """None if it is not known to be one."""
        definition = self.definition(variable)
        return definition.value if isinstance(definition, ir.Global | ir.FreeVar | ir.Const) else None

    def maybe_unassigned(self) -> list[str]:
        """The variables that some path reads before it assigns them."""
        uses = analysis.compute_use_defs(self._blocks)
        needed: dict[int, set[str]] = defaultdict(set)  # at the start of each block
        before = None
        while needed != before:
            before = dict(needed)
            for label, block in self._blocks.items():
                later = {name for target in block.terminator.get_targets() for name in needed[target]}
                needed[label] = uses.usemap[label] | (later - uses.defmap[label])
        return sorted(needed[min(self._blocks)])

    def is_tuple(self, variable: Any) -> bool:
        """Whether it is one, will become one, or may be one as an argument; or is an item of such."""
        match definition := self.definition(variable):
            case ir.Expr(op="getitem"):
                return self.is_tuple(definition.value)
            case ir.Expr(op="build_list"):
                return bool(definition.items) and self.is_only_read(variable)
            case ir.Expr(op="build_tuple") | ir.Arg():
                return True
        return isinstance(self.constant(variable), tuple)

    def is_variable_number(self, index: Any) -> bool:
        """A constant or a slice may pick from a tuple of mixed types, and must keep its item's."""
        return self.constant(index) is None and not self._is_slice(index)

    def _is_slice(self, index: Any) -> bool:
        match definition := self.definition(index):
            case ir.Expr(op="call"):
                return self.constant(definition.func) is slice
        return isinstance(self.constant(index), slice)

    def is_only_searched(self, variable: Any) -> bool:
        return all(self._searches(getattr(each, "value", None), variable) for each in self._readers[variable.name])

    def _searches(self, use: Any, variable: Any) -> bool:
        is_binary = isinstance(use, ir.Expr) and use.op == "binop"
        return is_binary and use.fn is operator.contains and use.lhs.name == variable.name

    def is_only_read(self, variable: Any, depth: int = 1) -> bool:
        """Whether a tuple or an array would serve as well as a list, which is nested so deep."""
        is_assigned_once = len(self._definitions[variable.name]) == 1
        return is_assigned_once and all(self._reads(each, variable, depth) for each in self._readers[variable.name])

    def _reads(self, statement: Any, variable: Any, depth: int) -> bool:
        match use := statement.value if isinstance(statement, ir.Assign) else None:
            case ir.Var():
                return self.is_only_read(statement.target, depth)
            case ir.Expr(op="getitem"):
                is_item = use.value.name == variable.name and not self._is_slice(use.index)
                return is_item and (depth == 1 or self.is_only_read(statement.target, depth - 1))
            case ir.Expr(op="call"):
                called = self.constant(use.func)
                return called is len or (
                    depth == 1 and (self._is_choice(use.func) or any(called is f for f in _READERS))
                )
            case ir.Expr(op="getiter" | "exhaust_iter"):
                return depth == 1
        return depth == 1 and self._searches(use, variable)

    def _is_choice(self, function: Any) -> bool:
        definition = self.definition(function)
        return isinstance(definition, ir.Expr) and definition.op == "getattr" and definition.attr == "choice"


def variables_read(statement: Any) -> list[Any]:
    read = statement.value if isinstance(statement, ir.Assign) else statement
    return [read] if isinstance(read, ir.Var) else getattr(read, "list_vars", list)()
