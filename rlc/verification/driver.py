"""`rlc.verify` and `rlc.spec_tests`."""

import inspect
from collections.abc import Callable, Iterable
from numbers import Real
from pathlib import Path
from typing import Any

from rlc import ir
from rlc.backends.numba_settings import require_compiler
from rlc.backends.simulators import compiled_form
from rlc.frontend import parameter_name
from rlc.mdp import Simulator, resolve
from rlc.project import Configured, Params, SpecSource, configure, find_specs, load
from rlc.project.tiled import why_no_tiles
from rlc.support.diagnostics import InputError, suggest
from rlc.support.paths import FilePath
from rlc.support.validators import whole
from rlc.training.arguments import MAX_SEED, table_bytes
from rlc.verification import claims, functions, solvers, stepping, tiles, training
from rlc.verification.report import Report
from rlc.verification.search import Check, search
from rlc.verification.strategies import MOST_ACTIONS, MOST_STATES, Fixed

EXAMPLES, MAX_EXAMPLES = 100, 10**6
MAX_SIMULATOR_PAIRS = MAX_ENTRIES = 100_000
PROPERTIES = (
    "claims",
    "function",
    "kernel",
    "agent",
    "policy",
    "termination",
    "bounds",
    "train",
    "finite",
    "tiles",
    "solution",
)


def checks_of(
    algorithm: SpecSource, params: Params | None = None, against: Any = None, device: str = "cpu", env: Any = None
) -> list[Check]:
    """Every check that applies to a spec. Claims are about the spec as written, so `params` do not reach them."""
    require_compiler(with_bounds_checks=True)
    written, trains_on = load(algorithm), training.device_named(device)
    configured = configure(written, params)
    spec, given = configured.spec, {parameter_name(str(name)) for name in params or ()}
    fixed = {name: value for name, value in configured.numbers.items() if name in given}
    fixed |= _constant_inputs(configured)
    checks = list(claims.checks(written))
    if against is not None:
        function = functions.load_function(against) if isinstance(against, str) else against
        checks.append(functions.check(spec, fixed, function))
    if env is not None:
        checks.append(_on_own_simulator(spec, fixed, env))
    if isinstance(spec, ir.Solver):
        return [*checks, *solvers.checks(spec, fixed)]
    assert isinstance(spec, ir.Algorithm)
    _check_size(spec, configured.numbers)
    checks += [*stepping.checks(spec, fixed), *training.checks(spec, fixed, trains_on)]
    return [*checks, *tiles.checks(spec, fixed)]


def _constant_inputs(configured: Configured) -> Fixed:
    if name := next((name for name, values in configured.inputs.items() if not isinstance(values, Real)), None):
        raise InputError(f"verify makes up its own problems, and {name} for each: leave it out, or give one number")
    return {name: float(value) for name, value in configured.inputs.items()}


def _check_size(spec: ir.Algorithm, numbers: Fixed) -> None:
    entries = table_bytes(spec.tables, spec.dimensions(MOST_STATES, MOST_ACTIONS, numbers)) // 8
    if entries > MAX_ENTRIES:
        raise InputError(
            f"the tables of {spec.name} have {entries:,} entries even on a small problem, and the reference can follow "
            f"{MAX_ENTRIES:,}: make their sizes parameters, and give those small values"
        )


def _on_own_simulator(spec: ir.Spec, fixed: Fixed, env: Any) -> Check:
    simulator = resolve(env)
    if simulator.seats:
        raise InputError(f"{simulator.name} is a game, in which no spec can be verified: leave the environment out")
    if not isinstance(simulator, Simulator):
        raise InputError(f"only a Simulator has code of its own to verify, and {simulator.name} is none")
    if not isinstance(spec, ir.Algorithm):
        raise InputError(f"{spec.name} is a solver, which takes no steps in a simulator: name a learner")
    rows = simulator.coding.tiling.n_tiles if simulator.coding else simulator.n_states
    if rows * simulator.n_actions > MAX_SIMULATOR_PAIRS:
        raise InputError(
            f"the reference can follow up to {MAX_SIMULATOR_PAIRS:,} state-action pairs: try a smaller one"
        )
    compiled_form(simulator.rules, "checked")  # so that what cannot be compiled is an error, and no finding
    return training.simulator_check(spec, fixed, simulator, lanes=2)


def verify(
    algorithm: SpecSource,
    *,
    against: functions.Update | str | None = None,
    params: Params | None = None,
    examples: int = EXAMPLES,
    seed: int = 0,
    only: str | Iterable[str] = (),
    device: str = "cpu",
    env: Any = None,
) -> Report:
    """Test a spec against the reference, against its own claims, and `against` a function of yours.

    Parameters vary from case to case, but for those in `params`. `only` names the properties to check.
    The property "train" is checked on `device`; all else runs on the CPU alone, and is checked there.
    `env` is a Simulator of yours, on which the compiled loop is also held against your functions in plain Python.
    The report is true if all passed, and prints each failure with its simplest case.
    """
    examples, seed = whole("examples", examples, 1, MAX_EXAMPLES), whole("seed", seed, 0, MAX_SEED)
    wanted = {only} if isinstance(only, str) else set(only)
    if unknown := wanted - set(PROPERTIES):
        name = min(unknown, key=str)
        raise InputError(f"there is no property '{name}': {suggest(name, PROPERTIES)}")
    if "function" in wanted and against is None:
        raise InputError("there is no function to compare with: give one with against= (--against)")
    spec = load(algorithm)
    if wanted == {"tiles"} and (reason := why_no_tiles(spec)):
        raise InputError(f"{spec.name} has no meaning over tiles: {reason}")
    checks = [
        check for check in checks_of(spec, params, against, device, env) if check.property in (wanted or PROPERTIES)
    ]
    command = ["rlc", "verify", spec.path, "--examples", str(examples), "--seed", str(seed)]
    command += [word for name, value in (params or {}).items() for word in ("--set", f"{name}={value}")]
    command += ["--against", _address(against)] if against else []
    command += ["--device", device] if device != "cpu" else []
    command += [] if env is None else ["--env", env if isinstance(env, str) else "MODULE:NAME"]
    return Report(spec.name, tuple(search(check, examples, seed) for check in checks), tuple(command))


def _address(function: functions.Update | str) -> str:
    if isinstance(function, str):
        return function
    return f"{inspect.getfile(function)}:{function.__name__}" if inspect.isfunction(function) else "FILE.py:FUNCTION"


def spec_tests(*places: FilePath, **options: Any) -> Callable[[Path], None]:
    """A pytest test with one case for each spec: `test_specs = rlc.spec_tests("specs")`. Options go to `verify`."""
    import pytest

    @pytest.mark.parametrize("spec", [path.resolve() for path in find_specs(places)], ids=lambda path: path.stem)
    def test_spec(spec: Path) -> None:
        if not (report := verify(spec, **options)):
            pytest.fail(str(report), pytrace=False)

    return test_spec
