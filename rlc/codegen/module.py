"""A module before it is written: its parts, the name of each variable, and their order in a function's parameters."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from rlc import ir
from rlc.codegen import monitors
from rlc.codegen.environments import environment_part
from rlc.codegen.learner_parts import STREAM, learner_parts, packed
from rlc.codegen.measures import Measure, measures_of
from rlc.codegen.naming import INPUTS, OF_INIT, RESERVED, Names
from rlc.codegen.shortcuts import LEADERS, Shortcuts
from rlc.codegen.variables import LEGAL, Buffer, Code, Part, Variable, table_key
from rlc.codegen.variant import Variant
from rlc.ir import N_ACTIONS, N_STATES
from rlc.passes import Rewritten
from rlc.passes.likelihood import Likelihood

WIDTH, HEIGHT = Variable.plain("n_actions"), Variable.plain("n_states")
_SOLVED = Buffer(table_key("Q"), "Q", shape=(N_STATES, N_ACTIONS))


def held_rows(routine: ir.Routine, variant: Variant) -> list[ir.Expr]:
    """The rows that take so long to compute that each is put in an array first.

    For normal draws or exponentials that gains too little to give the user of a built module one more array to pass.
    """

    def is_slow(row: ir.Expr) -> bool:
        match row:
            case ir.Draw("normal") | ir.Op("exp"):
                return not variant.is_built and variant.template != "backups"  # a solver has no array for them
        return isinstance(row, ir.Looping) or (isinstance(row, ir.Draw) and row.law in ("gamma", "beta"))

    rows = dict.fromkeys(node for node in ir.walk([routine]) if isinstance(node, ir.Expr) and node.over)
    return list(filter(is_slow, rows))


class Module(Names):
    """A function takes the learner's arrays, anything else, the step's inputs, the spec's numbers, and the masks."""

    def __init__(self, rewritten: Rewritten, variant: Variant) -> None:
        spec = rewritten.spec
        self.shortcuts = Shortcuts(spec, rewritten.routines, variant)
        self.spec, self.routines, self.variant = spec, self.shortcuts.routines, variant
        self.parts = [Part("tables", (_SOLVED,))]
        if isinstance(spec, ir.Algorithm):
            self.parts = learner_parts(
                spec, variant, max(len(held_rows(each, variant)) for each in self.routines.values())
            )
        self.likelihood = rewritten if isinstance(rewritten, Likelihood) else None
        if self.likelihood and self.likelihood.is_packed:
            self.parts = [packed(part, self.likelihood) for part in self.parts]
        self.measures: Sequence[Measure] = ()
        if isinstance(spec, ir.Algorithm) and variant.has_lanes:
            self._add_measures(spec)
        self.parts += self.shortcuts.parts
        self.environment = environment_part(variant) if variant.environment else None
        self.state = [buffer for part in self.parts for buffer in part.buffers]
        if variant.has_lanes:
            self.state.remove(STREAM)  # a lane keeps it in its cursor
        self.state += self.environment.buffers if self.environment else []
        self.parameters = {p: Variable(ir.parameter_key(p.name), p.name, is_users=True) for p in spec.parameters}
        self.schedule_numbers = {} if variant.is_built else {each: _passed(each) for each in spec.schedule_numbers}
        self.legal_next = Variable.plain("legal_next") if variant.masks_change else LEGAL

        first = [variable for part in self.parts for variable in part.variables]
        last = [*INPUTS.values(), *self.parameters.values(), *self.schedule_numbers.values(), LEGAL, self.legal_next]
        places = {variable: place for place, variable in enumerate(first, -len(first))}
        places |= {variable: place for place, variable in enumerate(last, 1)}
        self._by_key = {variable.key: variable for variable in (*places, WIDTH, HEIGHT)}
        self.init_takes_names = bool(spec.size_parameters or spec.inputs or ir.Role.START in self.routines)
        reserved = RESERVED[type(spec)].union(OF_INIT if self.init_takes_names else ())
        super().__init__(reserved, not variant.is_built, places)
        for variable in sorted([*first, *last], key=lambda variable: not variable.is_users):
            self.name(variable)
        self.action = self.namer.fresh("b")  # in every loop over actions
        self.tile_function = self.namer.fresh("tile") if spec.tiling else ""

    def _add_measures(self, algorithm: ir.Algorithm) -> None:
        variant = self.variant
        names = variant.recording.names if variant.recording else ()
        self.measures = measures_of(algorithm, variant.records_masks, names, variant.watches)
        self.spares = monitors.spares(algorithm, names, [buffer for part in self.parts for buffer in part.buffers])
        self.reach = monitors.Reach.of(algorithm) if variant.watches and algorithm.has_greedy_policy else None
        self.parts += [monitors.recording_part(algorithm, names, list(self.spares.values()))] if names else []
        self.parts += [monitors.watch_part(bool(self.reach))] if variant.watches else []
        self.parts += [monitors.GREEDY] if algorithm.has_greedy_policy and (variant.watches or variant.seated) else []
        self.parts += [monitors.CHOICES] if variant.keeps_choices else []

    @cached_property
    def early_rows(self) -> list[ir.Expr]:
        """The exponentials of a choice, if all lanes work them out first. The whole is too long a chain to overlap."""
        variant, choice = self.variant, self.routines[ir.Role.CHOOSE]
        is_plain = variant.interleaved and variant.vector_rows and not (variant.seated or variant.is_tiled)
        if not (is_plain and isinstance(self.spec, ir.Algorithm)) or self.spec.needs_next_action:
            return []
        rows = [row for row in held_rows(choice, variant) if isinstance(row, ir.Op) and not row.counters]
        return [row for row in rows if not any(isinstance(n, ir.LetVar | ir.Draw | ir.Sample) for n in ir.walk([row]))]

    def measure(self, name: str) -> Buffer:
        return next(measure.buffer for measure in self.measures if measure.name == name)

    def variable(self, key: str) -> Variable:
        """That of the learner or of the spec with this key."""
        return self._by_key[key]

    def table(self, name: str) -> Buffer:
        table = self.variable(table_key(name))
        assert isinstance(table, Buffer)
        return table

    def size(self, size: ir.Size, among: Iterable[Buffer]) -> Code | None:
        """n_states or n_actions, from the first of these arrays that has such an axis."""
        for buffer in among:
            if size in buffer.shape:
                return Code(f"{self.name(buffer)}.shape[{buffer.shape.index(size)}]", frozenset([buffer]))
        return None

    @property
    def width(self) -> Code:
        """The number of actions, in a function of the step."""
        if self.variant.n_actions:
            return Code(str(self.variant.n_actions))
        return self.size(N_ACTIONS, self.state) or self.code(WIDTH)

    @property
    def height(self) -> Code:
        """The number of states, likewise."""
        if "n_states" in self.variant.known_sizes:
            return Code(str(self.variant.known_sizes["n_states"]))
        return self.size(N_STATES, self.state) or self.code(HEIGHT)

    @property
    def state_bound(self) -> Code:
        """What every state is below."""
        return Code(str(self.spec.tiling.n_cells)) if self.spec.tiling else self.height

    def length(self, size: ir.Size, sizes_are_named: bool = False) -> Code:
        """Any size as a whole number. With `sizes_are_named`, the function has n_states and n_actions at hand."""
        symbols = {"n_states": self.height, "n_actions": self.width}
        symbols = {name: Code(name) for name in symbols} if sizes_are_named else symbols
        symbols |= {symbol: Code(str(number)) for symbol, number in self.variant.sizes}
        for variable in (self.variable(key) for key in size.symbols - symbols.keys()):
            symbols[variable.key] = Code(f"int({self.name(variable)})", frozenset([variable]))
        uses = frozenset(variable for symbol in size.symbols for variable in symbols[symbol].uses)
        return Code(size.spelled(lambda symbol: symbols[symbol].text), uses)

    def allowed(self, mask: Variable = LEGAL, state: str = "s", action: str = "") -> Code:
        """The test that an action, by default that of a loop, is legal in a state."""
        if self.variant.legal == "all":
            return Code("True")
        entry = f"{self.name(mask)}[{state}, {action or self.action}]"
        return Code(entry if self.variant.legal == "given" else f"legal is None or {entry}", frozenset([mask]))

    def search_line(self, state: str, action: str, value: str) -> Code:
        """The line that searches a row of the leader table, whose entry for an action is to get a new value."""
        records, table = self.name(leaders := self.variable(LEADERS)), self.table(self.shortcuts.leader_table or "")
        legal = "-1" if self.variant.legal == "all" else f"leaders.allowed({records}, {state})"
        found = f"leaders.search({self.name(table)}[{state}], {self.variant.n_actions}, {legal}, {action}, {value})"
        return Code(f"leaders.keep({records}, {state}, {found})", frozenset([leaders, table]))

    def mask(self, state: ir.Expr) -> Variable:
        return self.legal_next if state == ir.S_NEXT else LEGAL


def _passed(number: ir.ScheduleNumber) -> Variable:
    name = f"{number.schedule}_{number.ordinal}"
    return Variable(f"schedules.{name}", name, is_users=True)
