"""The lines of a built module that face its users: making the arrays, and checking arguments."""

from collections.abc import Collection, Iterable, Sequence

from rlc import ir
from rlc.codegen.learner_parts import STREAM
from rlc.codegen.module import HEIGHT, WIDTH, Module
from rlc.codegen.terms import literal
from rlc.codegen.variables import LEGAL, Buffer, Code, Variable
from rlc.ir import CAPACITY, N_ACTIONS, N_STATES

VALUES = Buffer("out", "q", shape=(N_STATES, N_ACTIONS))  # that `values` fills
VALUES_AT = Buffer("out", "q", shape=(N_ACTIONS,))  # over tiles, for one state


def _tuple(items: Sequence[object]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(map(str, items))})"


def _shape(module: Module, sizes: Iterable[ir.Size]) -> str:
    return _tuple([str(size) if "capacity" in size.symbols else module.length(size, True).text for size in sizes])


def size_parameters(module: Module, buffers: Iterable[Buffer]) -> list[Variable]:
    names = {name for buffer in buffers for size in buffer.shape for name in size.parameters}
    return [variable for parameter, variable in module.parameters.items() if parameter.name in names]


def init_options(module: Module, starting: Iterable[Variable]) -> list[Variable]:
    """What `init` takes by name: the parameters that are sizes, and those of `starting` that it does not know."""
    known = {module.variable("has_q0"), HEIGHT, WIDTH}
    return module.in_order({*size_parameters(module, module.state), *starting} - known)


def init_parameters(module: Module, options: str) -> str:
    """The signature of `init`, with the `options` as they are listed there."""
    spec = module.spec
    assert isinstance(spec, ir.Algorithm)
    usual = [f"q0={spec.q0_table.initial}", "seed=0"]
    if any(buffer.grows for buffer in module.state):
        usual.append("capacity=1_000_000" if spec.returns or spec.holds_episodes else "capacity=65_536")
    by_name = [options] if options else []
    by_name += [f"{module.name(module.table(name))}={table.initial}" for name, table in spec.inputs.items()]
    if spec.tiling:
        return ", ".join(["n_actions", "*", *usual, *by_name])
    return ", ".join(["n_states", "n_actions", *usual, *(["*", *by_name] if by_name else [])])


def new_array(module: Module, buffer: Buffer) -> str:
    """How `init` makes an array."""
    assert isinstance(module.spec, ir.Algorithm)
    shape, name = _shape(module, buffer.shape), module.name(buffer)
    tiling = module.spec.tiling
    tiles = f", tiles=(n_states, {tiling.tilings})" if tiling and N_STATES in buffer.shape else ""
    if buffer in map(module.table, module.spec.inputs):
        return f'rt.given({shape}, {name}, "{name}"{tiles})'
    if buffer == module.table(module.spec.q0_table.name):
        initial = "0.0 if q0 is None else q0" if module.spec.q0_table.initial is None else "q0"
        return f"rt.table({shape}, {initial}{tiles})"
    if buffer == STREAM:
        return "rt.stream(seed)"
    if buffer.initial:
        return f"np.full({shape}, {buffer.initial!r})"
    return f"np.zeros({shape})" if buffer.dtype == "float64" else f"np.zeros({shape}, np.{buffer.dtype})"


def argument_checks(module: Module, used: Collection[Variable], with_legal: bool = False) -> Code:
    """Check the `used` variables. The lines leave n_states set, and n_actions too if it is needed."""
    tiling = module.spec.tiling
    given = [buffer for buffer in (*module.state, VALUES, VALUES_AT) if buffer in used]
    needs_width = (
        with_legal or WIDTH in used or any("n_actions" in size.symbols for buffer in given for size in buffer.shape)
    )
    axes = [N_STATES, N_ACTIONS] if needs_width else [N_STATES]
    for axis in axes:
        if not module.size(axis, given) and not (tiling and axis == N_STATES):  # take one more array, just for its size
            given += [buffer for buffer in module.state if axis in buffer.shape][:1]

    lines = [_type_check(module.name(buffer), buffer) for buffer in given]
    uses: set[Variable] = set(given)
    sizes = {axis: size.text for axis in axes if (size := module.size(axis, given))}
    sizes |= {N_STATES: str(tiling.n_tiles)} if tiling else {}
    lines += [f"{axis} = {size}" for axis, size in sizes.items()]
    for axis, variable in zip(axes, (HEIGHT, WIDTH), strict=False):
        if axis not in sizes:
            lines.append(f"{axis} = rt.index({axis})")
            uses.add(variable)
    numbers = parameter_checks(module, {*used, *size_parameters(module, given)})
    lines += numbers.text.splitlines()
    for buffer in given:
        name = module.name(buffer)
        if any(sizes.get(size) != f"{name}.shape[{axis}]" for axis, size in enumerate(buffer.shape)):
            lines.append(f"if {name}.shape != {_expected_shape(module, buffer, given)}:")
            lines.append(f'    raise ValueError("{name} must have the shape {_tuple(buffer.shape)}, as from init")')
    if with_legal and not tiling:
        lines.append("rt.require_legal(legal, n_states, n_actions)")
        uses.add(LEGAL)
    return Code("\n".join(lines), frozenset(uses) | numbers.uses)


def _type_check(name: str, buffer: Buffer) -> str:
    dtype = "float" if buffer.dtype == "float64" else buffer.dtype  # float32 will do
    return f'rt.require_array({name}, "{name}", {len(buffer.shape)}, "{dtype}")'


def _expected_shape(module: Module, buffer: Buffer, given: list[Buffer]) -> str:
    """The first array that grows as this one does tells the capacity, along its first axis."""
    if not buffer.grows:
        return _shape(module, buffer.shape)
    rows = f"len({module.name(next(other for other in given if other.shape[0] == buffer.shape[0]))})"
    least = buffer.shape[0] - CAPACITY
    return _tuple([f"max({rows}, {least})" if least.terms else rows, *buffer.shape[1:]])


def parameter_checks(module: Module, used: Collection[Variable]) -> Code:
    checked = {parameter: variable for parameter, variable in module.parameters.items() if variable in used}
    lines = [line for parameter, variable in checked.items() for line in _range_check(module.name(variable), parameter)]
    return Code("\n".join(lines), frozenset(checked.values()))


def _range_check(name: str, parameter: ir.Parameter) -> list[str]:
    low = f"{literal(float(parameter.low)).text} {'<' if parameter.low_open else '<='}"
    high = f"{'<' if parameter.high_open else '<='} {literal(float(parameter.high)).text}"
    fraction = f" or {name} % 1" if parameter.whole else ""
    return [
        f"{name} = float({name})",
        f"if not {low} {name} {high}{fraction}:",
        f'    raise ValueError("{parameter.requirement}")',
    ]
