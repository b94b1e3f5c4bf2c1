"""Two steps in Numba's compiler, for a simulator's functions: they mean what they do in Python, or are refused.

The first also makes a tuple of each list that is written out and only read. Making such a list, as in
`rng.choice(3, p=[0.8, 0.1, 0.1])`, would take longer than all the rest of a step.
"""

import operator
from contextlib import suppress
from typing import Any

import numpy as np
from numba.core import ir, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError
from numba.core.ir_utils import build_definitions
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import IRProcessing
from numba.extending import typeof_impl

from rlc.backends.flow import Flow, variables_read
from rlc.backends.simulator_errors import ADVICE_MARK
from rlc.support.validators import seal

STAND_INS = "rlc's stand-ins"  # the global of each function that has their module
_LONG_LIST = 64  # numbers, past which an array is quicker than a tuple


class WasList(tuple[Any, ...]):
    """A global list, as the tuple that Numba takes for a constant."""


typeof_impl.register(WasList)(lambda items, context: typeof_impl(tuple(items), context))


class Rewriting(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_Rewrite, IRProcessing)
        passes.add_pass_after(_CheckTypes, NopythonTypeInference)
        passes.finalize()
        return [passes]


def _refusal(advice: str, statement: Any) -> TypingError:
    return TypingError(f"{ADVICE_MARK}{advice}", loc=statement.loc)


@register_pass(mutates_CFG=False, analysis_only=False)
class _Rewrite(FunctionPass):
    _name = "rlc_stand_ins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        rewriter = _Rewriter(function, state.func_id.func.__globals__[STAND_INS])
        for label, block in function.blocks.items():
            block.body = rewriter.rewritten(block.body, is_first=label == min(function.blocks))
        function._definitions = build_definitions(function.blocks)
        return True


class _Rewriter:
    def __init__(self, function: Any, stand_ins: Any) -> None:
        self.flow, self.stand_ins, self.where = Flow(function), stand_ins, function.loc
        self.scope = function.blocks[min(function.blocks)].scope
        # Numba would read any value from a variable that has none. So each of these gets a flag, which is checked.
        self.flags = {name: self.scope.redefine("rlc_is_set", self.where) for name in self.flow.maybe_unassigned()}

    def rewritten(self, statements: list[Any], is_first: bool) -> list[Any]:
        self.body: list[Any] = []
        for flag in self.flags.values() if is_first else ():
            self._assign(ir.Const(False, self.where), flag)
        for statement in statements:
            self.where = statement.loc
            for variable in variables_read(statement):
                if variable.name in self.flags:
                    self._assign(self._call("require_assigned", self.flags[variable.name]))
            if not isinstance(statement, ir.Assign):
                self.body.append(statement)
                continue
            self._assign(self._value(statement), statement.target)
            if statement.target.name in self.flags:
                self._assign(ir.Const(True, self.where), self.flags[statement.target.name])
        return self.body

    def _assign(self, value: Any, variable: Any = None) -> Any:
        variable = variable or self.scope.redefine("$rlc", self.where)
        self.body.append(ir.Assign(value, variable, self.where))
        return variable

    def _call(self, name: str, *arguments: Any) -> Any:
        function = self._assign(ir.Global(name, getattr(self.stand_ins, name), self.where))
        return ir.Expr.call(function, arguments, (), self.where)

    def _value(self, assign: Any) -> Any:
        flow = self.flow
        match value := assign.value:
            case ir.Global() | ir.FreeVar() if isinstance(value.value, WasList):
                with suppress(ValueError):  # rows of unequal lengths
                    array = np.array(value.value)
                    is_long = array.size > _LONG_LIST and array.dtype.kind in "bif"
                    if is_long and flow.is_only_read(assign.target, array.ndim):
                        return ir.Global(value.name, seal(array), self.where)
                if len(set(map(type, value.value))) == 1:  # or else each item has a type of its own, and `index` fails
                    return self._call("uniform", self._assign(value))
            case ir.Expr(op="build_list") if flow.is_tuple(assign.target):
                return self._call("uniform", self._assign(ir.Expr.build_tuple(value.items, self.where)))
            case ir.Expr(op="build_set") if flow.is_only_searched(assign.target):  # a set would round what it looks for
                return ir.Expr.build_tuple(value.items, self.where)
            case ir.Const(value=frozenset() as items):
                return ir.Const(tuple(items), self.where)
            case ir.Expr(op="getitem") if flow.is_tuple(value.value) and flow.is_variable_number(value.index):
                return self._call("item_at", self._assign(self._call("uniform", value.value)), value.index)
            case ir.Expr(op="binop" | "inplace_binop") if value.fn in (operator.pow, operator.ipow):
                is_natural = isinstance(exponent := flow.constant(value.rhs), int) and exponent >= 0
                return value if is_natural else self._call("power", value.lhs, value.rhs)
            case ir.Expr(op="binop") if self._compares_a_list(value):
                raise _refusal("a global list never equals a tuple: write both as tuples, such as (2, 3)", assign)
        return value

    def _compares_a_list(self, operation: Any) -> bool:
        sides = [self.flow.constant(side) for side in (operation.lhs, operation.rhs)]
        if operation.fn is operator.contains:
            return isinstance(sides[0], tuple) and any(isinstance(item, WasList) for item in sides[0])
        return operation.fn in (operator.eq, operator.ne) and any(isinstance(side, WasList) for side in sides)


@register_pass(mutates_CFG=False, analysis_only=True)
class _CheckTypes(FunctionPass):
    _name = "rlc_types"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        kinds = state.typemap
        for statement in (each for block in state.func_ir.blocks.values() for each in block.body):
            if isinstance(statement, ir.SetItem | ir.StaticSetItem):
                holder, item = kinds[statement.target.name], types.unliteral(kinds[statement.value.name])
                held = getattr(holder, "value_type", None) or (holder.dtype if isinstance(holder, types.List) else None)
                if _rank(item) > _rank(held) >= 0:
                    raise _refusal("this would be rounded to the kind of the other items: start them as 0.0", statement)
            elif isinstance(statement, ir.Assign) and isinstance(value := statement.value, ir.Expr):
                is_difference = value.op in ("binop", "inplace_binop") and value.fn in (operator.sub, operator.isub)
                if is_difference and not getattr(kinds[statement.target.name], "signed", True):
                    raise _refusal("unsigned integers cannot go below 0: put int(...) around each", statement)
        return False


def _rank(kind: Any) -> int:
    """Each kind of number holds those of a lower rank. Anything else has -1."""
    kinds = types.Boolean, types.Integer, types.Float
    return next((rank for rank, each in enumerate(kinds) if isinstance(kind, each)), -1)
