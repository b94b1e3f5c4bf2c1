"""A learner as the training loop holds it: each of its arrays has one more axis in front, for the lanes."""

import math

from rlc import ir
from rlc.codegen.blocks import Block
from rlc.codegen.learner_parts import STREAM
from rlc.codegen.module import Module
from rlc.codegen.variables import LEGAL, Buffer, Code, Variable

LANE, CURSOR = Variable.plain("lane"), Variable.plain("cursor")


def fresh(buffer: Buffer) -> Variable:
    """The array that a lane's own is copied from at the start of a run."""
    return Variable(f"fresh.{buffer.key}", f"fresh_{buffer.wish}", buffer.is_users)


class Lanes:
    def __init__(self, module: Module) -> None:
        assert isinstance(module.spec, ir.Algorithm)
        self._module, self._algorithm = module, module.spec
        self._known = module.variant.known_sizes
        if simulator := module.variant.simulator:
            tiling = module.spec.tiling
            self._known["n_states"] = tiling.n_tiles if tiling else math.prod(simulator.sizes)
        on_cpu = module.variant.template == "train"
        own = [buffer for buffer in module.state if not (buffer.is_shared and module.variant.interleaved)]
        self.block = Block.of(own, self._known, module.variant.cursor) if on_cpu else Block()
        # What to pass to a function of the step.
        self.views: dict[Variable, Code] = {buffer: self._view(buffer) for buffer in module.state}
        self.views[STREAM] = Code("cursor.rng", frozenset([CURSOR]))
        for name in module.variant.per_run:
            values = module.variable(ir.parameter_key(name))
            self.views[values] = Code(f"{module.name(values)}[cursor.run]", frozenset([values, CURSOR]))
        self.member = Code("0")  # the number of the lane's problem
        if (environment := module.environment) and module.variant.several:
            self.member = self._view(environment["place"], 0)
            self.views[LEGAL] = Code(f"legal[{self.member.text}]", self.member.uses | {LEGAL})
        if environment and module.variant.hides_masks:
            self.views[LEGAL] = self.views[environment["masks"]]
            self.views[module.legal_next] = self.views[environment["next_masks"]]
        self.renewed = {buffer: fresh(buffer) for buffer in module.state if not buffer.is_scratch}

    def _view(self, buffer: Variable, *index: int) -> Code:
        assert isinstance(buffer, Buffer)
        if buffer.key in self.block.offsets:
            form = f"{self.block.offsets[buffer.key]}, {buffer.lengths(self._known)}, np.{buffer.dtype}"
            return Code(f"array_at(cursor, {form}){''.join(f'[{k}]' for k in index)}", frozenset([CURSOR]))
        if buffer.is_shared:
            return Code(f"{self._module.name(buffer)}[0]", frozenset([buffer]))
        return Code(f"{self._module.name(buffer)}[{', '.join(['lane', *map(str, index)])}]", frozenset([buffer, LANE]))

    @property
    def choice_rows(self) -> list[Code]:
        """The lane's (states, actions) arrays that each choice of an action reads."""
        read, rows = ir.tables_read(self._algorithm.choice), []
        for table in self._algorithm.tables:
            is_in_reach = table.few_members or not table.members
            if table.member_axes == (ir.STATES, ir.ACTIONS) and is_in_reach and table.name in read:
                buffer = self._module.table(table.name)
                rows += [self._view(buffer, k) for k in range(table.few_members)] or [self._view(buffer)]
        return rows

    @property
    def known_lengths(self) -> list[tuple[Variable, int, int]]:
        """Each array, axis and length that is fixed when the module is written."""
        variant = self._module.variant
        assert variant.n_actions is not None
        lengths: list[tuple[Variable, int, int]] = [
            (buffer, axis, size.value(self._known))
            for buffer in self._module.state
            for axis, size in enumerate(buffer.shape, 1)
            if size.symbols <= self._known.keys() and buffer.key not in self.block.offsets
        ]
        if variant.template == "train" and not variant.seated:
            lengths.append((Variable.plain("blocks"), 1, self.block.cursors))
        if variant.legal == "given" and not variant.hides_masks:
            lengths.append((LEGAL, 2 if variant.several else 1, variant.n_actions))
        return lengths
