"""The arrays of a likelihood's module, as its template needs them."""

from rlc import ir
from rlc.codegen.lanes import fresh
from rlc.codegen.learner_parts import STREAM
from rlc.codegen.module import Module
from rlc.codegen.variables import LEGAL, Buffer, Code, Variable
from rlc.passes.likelihood.details import DETAILS
from rlc.passes.likelihood.scalars import FAULT
from rlc.passes.likelihood.softmax import PRODUCT, TOTAL


class Scoring:
    def __init__(self, module: Module) -> None:
        assert module.likelihood and module.variant.request
        likelihood, self._module, request = module.likelihood, module, module.variant.request
        self.is_packed, self.keeps_details = likelihood.is_packed, request.keeps_details
        self.varied = [module.variable(ir.parameter_key(name)) for name in request.varied]
        self.columns = [module.table(name) for name in request.columns]
        self.details = module.table(DETAILS) if self.keeps_details else None
        self.views = {buffer: self._as_packs(buffer) for buffer in module.state if buffer.is_packed}
        names = [TOTAL, FAULT, *map(likelihood.slopes.get, request.varied)]
        self.results = {place: module.table(name) for place, name in enumerate(names) if name}
        kept: list[Variable] = [STREAM, module.table(PRODUCT), *self.results.values(), *self.columns]
        renewed = [buffer for buffer in module.state if not (buffer in kept or buffer.is_scratch)]
        self.renewed: dict[Variable, Variable] = {buffer: fresh(buffer) for buffer in renewed}
        if module.variant.legal == "given":
            self.renewed[LEGAL] = Variable.plain("fresh_legal")

    def _as_packs(self, buffer: Buffer) -> Code:
        return Code(f"packs.of({self._module.name(buffer)})", frozenset([buffer]))

    @property
    def known_lengths(self) -> list[tuple[Variable, int, int]]:
        """Each array, axis and length that is fixed when the module is written, unless no stride depends on it."""
        known = self._module.variant.known_sizes
        shapes = ((buffer, axis, size) for buffer in self._module.state for axis, size in enumerate(buffer.shape))
        return [
            (buffer, axis, size.value(known)) for buffer, axis, size in shapes if axis and size.symbols <= known.keys()
        ]
