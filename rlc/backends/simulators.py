"""A simulator's functions, compiled, as a module that the training loop imports by name.

The name holds the hash of all that they read, so the loop's own cache never meets other code under it.
"""

import json
import sys
from functools import cache, partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from rlc.backends.cache import COMPILING, runtime_module
from rlc.backends.numba_settings import require_compiler
from rlc.backends.simulator_errors import not_compilable, try_out
from rlc.codegen.variant import SimulatorForm
from rlc.mdp.simulators.params import params_class
from rlc.mdp.simulators.pinning import COPY, empty_copy, fill, namespace
from rlc.mdp.simulators.rules import Rules
from rlc.mdp.simulators.uses import Use, always_ends_in_false, place
from rlc.project.runtime_files import Flavour
from rlc.support.caching import digest, remembered
from rlc.support.diagnostics import InputError


def compiled_form(rules: Rules, flavour: Flavour = "cpu") -> SimulatorForm:
    """Register the module. Its functions are compiled now only if they never have been, to learn their types."""
    import numba

    require_compiler(with_bounds_checks=True)
    if rules.pinned.obstacle:
        raise InputError(f"{rules.name} cannot be compiled at {rules.pinned.obstacle}")
    draws, numbering = runtime_module("draws", flavour), rules.numbering
    kinds = [f"{name}: {numba.typeof(value)}" for name, value in rules.params.items()]
    kinds += [f"{len(rules.seat.actions)} players"] if rules.seat else []
    inputs = rules.pinned.digest, str(numbering.states), *kinds, draws.__name__, _own_code()
    name = f"rlc_simulator_{digest(*inputs)}"

    def worked_out() -> bytes:
        try:
            found = _Typing(rules, name, flavour).work_out()
        except Exception as error:
            sys.modules.pop(name, None)
            raise not_compilable(rules, error) from None
        return json.dumps([*found, _ending_share(rules)]).encode()

    with COMPILING:
        allocates, is_tuple, reals, is_seen_as_tuple, ending_share = json.loads(
            remembered("simulator", inputs, worked_out)
        )
        if name not in sys.modules:
            _register(rules, name, flavour, allocates)
    params = tuple((key, np.shape(value) if isinstance(value, tuple) else ()) for key, value in rules.params.items())
    return SimulatorForm(
        module=name,
        sizes=numbering.sizes,
        is_seen_as_tuple=is_seen_as_tuple,
        observes=rules.observes,
        is_tuple=is_tuple,
        reals=tuple(reals),
        params=params,
        ending_share=ending_share,
        cells=numbering.coding.tiling if numbering.coding else None,
        restarts=rules.restarts,
        is_endless=always_ends_in_false(rules.pinned.functions["step"]),
    )


@cache
def _own_code() -> str:
    files = (Path(__file__).with_name(name) for name in ("simulators.py", "rewrites.py", "flow.py"))
    return digest(*(file.read_text("utf-8") for file in files))


def _ending_share(rules: Rules) -> float:
    """It is remembered with the types, so that other parameters need no other loop."""
    try:
        return float(np.mean(try_out(rules, 100)))
    except InputError:  # training will say so, if it ever meets that
        return 0.0


def _register(rules: Rules, name: str, flavour: Flavour, allocates: bool) -> Any:
    """Counting references slows each use of an array, so it is on only for functions that make lists or arrays."""
    from numba import njit

    from rlc.backends.rewrites import STAND_INS, Rewriting, WasList

    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": allocates}
    jit, stand_ins = njit(boundscheck=True, pipeline_class=Rewriting, **options), runtime_module("stand_ins", flavour)
    compiled: dict[FunctionType, Any] = {}

    def convert(value: Any, use: Use | None = None) -> Any:
        if use and isinstance(value, ModuleType):
            return namespace(value, use, convert)
        if isinstance(value, list | tuple | frozenset):
            items = map(convert, sorted(value, key=repr) if isinstance(value, frozenset) else value)
            make = WasList if isinstance(value, list) else getattr(value, "_make", tuple)
            return make(items)
        if not (isinstance(value, FunctionType) and value.__globals__["__name__"] == COPY):
            return stand_ins.INSTEAD.get(value, value) if callable(value) else value
        if value not in compiled:
            function = _without_keyword_only(value)
            copy = empty_copy(function, name)
            copy.__defaults__ = convert(function.__defaults__)  # Numba reads the signature at once
            copy.__globals__.update({STAND_INS: stand_ins} | stand_ins.FOR_BUILT_INS)
            compiled[value] = jit(copy)
            fill(copy, function, convert)
        return compiled[value]

    module = sys.modules[name] = ModuleType(name)
    vars(module).update({role: convert(function) for role, function in rules.pinned.functions.items()})
    vars(module)["Params"] = params_class(tuple(rules.params))
    if rules.seat:
        paying_tuples = _paying_tuples(module.step, len(rules.seat.actions), njit(**options)) if allocates else None
        vars(module)["joint_step"] = paying_tuples or module.step
    return module


def _paying_tuples(step: Any, players: int, jit: Any) -> Any:
    """The loop counts no references, so a new list or array of rewards has to be read and freed before it."""

    def first(count: int) -> Any:
        earlier, last = first(count - 1) if count else None, count - 1
        return jit((lambda paid: (*earlier(paid), np.float64(paid[last]))) if earlier else lambda _paid: ())

    def joint_step(state: Any, actions: Any, rng: Any, p: Any) -> Any:
        state, paid, terminated = step(state, actions, rng, p)
        if len(paid) != players:
            raise ValueError("the rewards are not one for each player")
        return state, as_tuple(paid), terminated

    as_tuple = first(players)
    return jit(joint_step)


def _without_keyword_only(function: FunctionType) -> FunctionType:
    """Numba takes no default for a parameter after `*`."""
    code, defaults = function.__code__, function.__kwdefaults__ or {}
    if not defaults or len(defaults) < code.co_kwonlyargcount:
        return function
    code = code.replace(co_argcount=code.co_argcount + len(defaults), co_kwonlyargcount=0)
    every = (*(function.__defaults__ or ()), *defaults.values())
    return FunctionType(code, function.__globals__, None, every, function.__closure__)


class _Typing:
    """Compiles the functions, and finds a type for the state that holds what any of them gives."""

    def __init__(self, rules: Rules, name: str, flavour: Flavour) -> None:
        import numba

        self.rules, self._register = rules, partial(_register, rules, name, flavour)
        self.types = {"rng": runtime_module("draws", flavour).RNG, "p": numba.typeof(rules.p), "action": numba.int64}
        if rules.seat:
            self.types |= {"player": numba.int64, "actions": numba.typeof((0,) * len(rules.seat.actions))}

    def work_out(self) -> tuple[bool, bool, list[bool], bool]:
        """Whether they allocate, the state is a tuple, each of its numbers is a float, and it is seen as a tuple."""
        try:
            return False, *self._state_form(self._register(allocates=False))
        except InputError:
            raise
        except Exception:  # any other mistake will be met again
            return True, *self._state_form(self._register(allocates=True))

    def _state_form(self, module: Any) -> tuple[bool, list[bool], bool]:
        from numba import types

        rules, first = self.rules, self._returned(module, "reset")
        is_tuple, reals = self._form(first, "reset", "a state")
        reals, before = [rules.is_hidden and is_real for is_real in reals], None
        while reals != before:
            items = [types.float64 if is_real else types.int64 for is_real in reals]
            self.types["state"], before = types.Tuple(items) if is_tuple else items[0], reals
            answer, wanted = self._returned(module, "step"), "(next state, reward, terminated)"
            self._require(isinstance(answer, types.BaseTuple) and len(answer) == 3, "step", wanted)
            _, (_, is_inexact) = self._form(types.Tuple([self._reward(answer[1]), answer[2]]), "step", wanted)
            self._require(not is_inexact, "step", "True or False for terminated")
            later = {"step": answer[0]} | ({"restart": self._returned(module, "restart")} if rules.restarts else {})
            for role, state in later.items():
                gives_tuple, found = self._form(state, role, "a state")
                self._require((gives_tuple, len(found)) == (is_tuple, len(reals)), role, "a state like that of reset")
                reals = [rules.is_hidden and (old or new) for old, new in zip(reals, found, strict=True)]
        role, wanted = "observe" if rules.observes else "reset", f"what fits states={rules.numbering.states}"
        is_seen_as_tuple, seen = self._form(self._returned(module, role), role, wanted)
        has_form = bool(rules.numbering.coding) or is_seen_as_tuple == rules.numbering.is_tuple
        self._require(has_form and len(seen) == len(rules.numbering.sizes), role, wanted)
        if rules.is_hidden and rules.is_masked:
            self._form(types.Tuple([self._returned(module, "legal")]), "legal", "True or False")
        return is_tuple, reals, is_seen_as_tuple

    def _reward(self, paid: Any) -> Any:
        """The type of one, where a game pays a tuple, a list or an array of them."""
        from numba import types

        if not (seat := self.rules.seat):
            return paid
        wanted = f"a reward for each of the {len(seat.actions)} players"
        if isinstance(paid, types.List) or (isinstance(paid, types.Array) and paid.ndim == 1):
            return paid.dtype
        is_tuple, reals = self._form(paid, "step", wanted)
        self._require(is_tuple and len(reals) == len(seat.actions), "step", wanted)
        return paid[0]

    def _returned(self, module: Any, role: str) -> Any:
        function, arguments = getattr(module, role), tuple(self.types[name] for name in self.rules.forms[role])
        function.get_call_template(arguments, {})  # compiles it, with any defaults filled in
        fitting = (each for each in function.nopython_signatures if each.args[: len(arguments)] == arguments)
        return next(fitting).return_type

    def _form(self, kind: Any, role: str, wanted: str) -> tuple[bool, list[bool]]:
        """Whether it is a tuple, and which of its numbers are floats."""
        from numba import types

        is_tuple = isinstance(kind, types.BaseTuple)
        items = list(kind) if is_tuple else [kind]
        are_numbers = all(isinstance(item, types.Integer | types.Float | types.Boolean) for item in items)
        self._require(are_numbers, role, wanted)
        return is_tuple, [isinstance(item, types.Float) for item in items]

    def _require(self, condition: bool, role: str, wanted: str) -> None:
        if not condition:
            code = self.rules.pinned.functions[role].__code__
            where = place(code.co_filename, code.co_firstlineno)
            raise InputError(f"at {where}: {role} must return {wanted} on every path, made of plain numbers")
