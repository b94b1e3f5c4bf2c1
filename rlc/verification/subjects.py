"""The built module and the Agent, compiled with bounds checks, behind one interface."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rlc import ir
from rlc.backends.cache import Kernels, kernels
from rlc.codegen import Variant
from rlc.codegen.learner_parts import STREAM
from rlc.codegen.variables import table_key
from rlc.passes.traces import TRACE
from rlc.training.agent import Agent
from rlc.verification.cases import Case

_CAPACITY = 256  # more than the steps of any walk


def public(built: Kernels, name: str, available: dict[str, Any]) -> Callable[[], Any]:
    """A built module's function with all its arguments, whose types may vary."""
    return partial(getattr(built.module, name), *built.arguments(name, available))


class _Subject:
    where: str
    arrays: dict[str, np.ndarray]

    def __init__(self, algorithm: ir.Algorithm) -> None:
        self.algorithm = algorithm

    @property
    def state(self) -> dict[str, np.ndarray]:
        """The live tables and trace, by their names in the spec."""
        names = [table.name for table in self.algorithm.tables] + ([TRACE] if self.algorithm.spread else [])
        return {name: self.arrays[table_key(name)] for name in names}

    @property
    def position(self) -> int:
        return int(self.arrays[STREAM.key][0])


class KernelSubject(_Subject):
    """The module that `rlc build` writes, called as its docstring says."""

    where = "in the kernel"

    def __init__(self, algorithm: ir.Algorithm, case: Case, masked: bool) -> None:
        super().__init__(algorithm)
        self._built, self.shape = kernels(algorithm, Variant("kernel"), "checked"), case.shape
        program = self._built.program
        options: dict[str, Any] = {} if case.q0 is None else {"q0": case.q0}
        if any(buffer.grows for buffer in program.state):
            options["capacity"] = _CAPACITY
        legal = np.array(case.legal) if masked else None
        given = {program.spellings[name]: value for name, value in (case.numbers(algorithm) | case.inputs).items()}
        taken = inspect.signature(init := self._built.module.init).parameters
        keywords = [name for name, argument in taken.items() if argument.kind is argument.KEYWORD_ONLY]
        options |= {name: (given | {"legal": legal})[name] for name in keywords if name in (*given, "legal")}
        shape = case.shape[1:] if algorithm.tiling else case.shape  # tiles fix the number of states
        arrays = self._guarded(partial(init, *shape, seed=case.seed, **options))()
        self.arrays = {buffer.key: values for buffer, values in zip(program.state, arrays, strict=True)}
        numbers = program.numbers(case.numbers(algorithm))
        sizes = dict(zip(("n_states", "n_actions"), case.shape, strict=True))
        self._available = {**self.arrays, **numbers, **sizes, "legal": legal, ir.AHEAD.name: False}

    def bound(self, name: str, **given: Any) -> Callable[[], Any]:
        return self._guarded(public(self._built, name, self._available | given))

    def _guarded(self, function: Callable[[], Any]) -> Callable[[], Any]:
        def call() -> Any:
            try:
                return function()
            except ValueError as error:
                raise self.algorithm.as_fault(error) or error from None

        return call if self.algorithm.faults else function

    def arrive(self, s: int) -> None:
        if self.algorithm.arrive:
            self.bound("arrive", s=s)()

    def act(self, s: int) -> int:
        return self.bound("act", s=s)()

    def update(self, step: ir.Transition) -> float:
        return self.bound("update", **step._asdict() | {"a_next": step.a_next or 0})()

    def step(self, step: ir.Transition) -> tuple[float, int | None]:
        """The error, and the next action where the rule needs one."""
        if not step.terminated:
            self.arrive(step.s_next)
            if self.algorithm.needs_next_action and step.a_next is None:
                step = step._replace(a_next=self.bound("act", s=step.s_next, is_next=True)())
        return self.update(step), step.a_next

    def values(self) -> np.ndarray:
        if self.algorithm.value_table:
            return self.state[self.algorithm.value_table]
        q = np.empty(self.shape)
        if tiling := self.algorithm.tiling:
            for row in range(len(q)):
                self.bound("values", out=q[row], s=tiling.middle(row))()
        else:
            self.bound("values", out=q)()
        return q


class _CheckedAgent(Agent):
    flavour = "checked"


class AgentSubject(_Subject):
    where = "in the Agent"

    def __init__(self, algorithm: ir.Algorithm, case: Case, masked: bool) -> None:
        super().__init__(algorithm)
        sizes, legal = (case.coding or case.shape[0], case.shape[1]), case.legal if masked else None
        self.agent = _CheckedAgent(algorithm, *sizes, case.settings(), case.named_q0, case.seed, legal)
        self.arrays = self.agent.arrays

    def arrive(self, s: int) -> None:
        """An Agent counts arrivals by itself."""

    def seen(self, s: int) -> Any:
        """A state as an Agent is given it."""
        return tiling.centre(s) if (tiling := self.algorithm.tiling) else s

    def act(self, s: int) -> int:
        return self.agent.act(self.seen(s))

    def update(self, step: ir.Transition) -> float:
        s, s_next = self.seen(step.s), self.seen(step.s_next)
        return self.agent.update(s, step.a, step.r, s_next, step.terminated, step.truncated, step.a_next)

    def step(self, step: ir.Transition) -> tuple[float, int | None]:
        error, goes_on = self.update(step), not (step.terminated or step.truncated)
        return error, self.act(step.s_next) if goes_on and self.algorithm.needs_next_action else None

    def values(self) -> np.ndarray:
        return self.agent.q


Subject = KernelSubject | AgentSubject
