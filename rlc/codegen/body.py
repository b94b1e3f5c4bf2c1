"""The body of one generated function, as it is written."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rlc.codegen.module import Module
from rlc.codegen.variables import Code, Variable
from rlc.ir import Expr


class Body:
    """Its lines, the variables that they use, and the values that they have computed so far.

    Each class in this chain extends the one before, and writes more of the language: Lowering (expressions), Loops,
    Stretches (loops in SIMD), Sampling, Statements, and then either Tiled or, for a likelihood, Packed.
    """

    def __init__(self, module: Module) -> None:
        self.module = module
        self.lines: list[str] = []
        self.uses: set[Variable] = set()
        self.namer = module.namer.copy(also_taken=["rows", "row_maths", "episodes", "leaders", "memos", "legal_next"])
        self.computed: dict[Expr, str] = {}  # the variable that holds each scalar
        self._indent = ""

    def use(self, variable: Variable) -> str:
        """The name of a variable, which the function will now take."""
        self.uses.add(variable)
        return self.module.name(variable)

    def spell(self, code: Code) -> str:
        self.uses |= code.uses
        return code.text

    def emit(self, line: str) -> None:
        self.lines.append(self._indent + line)

    def assign(self, wish: str, text: str) -> str:
        name = self.namer.fresh(wish)
        self.emit(f"{name} = {text}")
        return name

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        """An indented block. What it computes is forgotten after it."""
        outer, start = dict(self.computed), len(self.lines) + 1
        self.emit(header)
        self._indent += "    "
        yield
        if len(self.lines) == start:
            self.emit("pass")
        self._indent = self._indent[:-4]
        self.computed = {key: name for key, name in self.computed.items() if outer.get(key) == name}

    def forget(self, is_stale: Callable[[Expr], object]) -> None:
        self.computed = {expr: name for expr, name in self.computed.items() if not is_stale(expr)}
