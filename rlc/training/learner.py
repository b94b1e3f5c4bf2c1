"""One compiled learner that Python steps: its arrays, and the code that they are tied to."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rlc import ir
from rlc.backends.cache import kernels
from rlc.backends.cpu import doubled
from rlc.codegen import Variant
from rlc.codegen.learner_parts import ROWS, STREAM
from rlc.codegen.variables import table_key
from rlc.mdp.continuous import NO_MASKS, Coding
from rlc.project import Configured
from rlc.project.runtime_files import Flavour
from rlc.runtime.records import ARRIVED, CHOSEN, NOWHERE, UNDER_WAY, stream
from rlc.support.diagnostics import InputError
from rlc.support.validators import seal
from rlc.training import arguments
from rlc.training.masks import Masks

_FIRST_CAPACITY = 256
# Values of the right types, with which to compile the arguments that change from call to call.
_TRANSITION = {"s": 0, "a": 0, "r": 0.0, "s_next": 0, "terminated": False, "truncated": False, "a_next": 0}


class Learner:
    """Its arguments have been checked."""

    flavour: Flavour = "cpu"
    coding: Coding | None  # if its states are given as observations of real numbers
    _act: Callable[..., int]
    _update: Callable[..., float]

    def __init__(
        self, configured: Configured, n_states: int, n_actions: int, q0: Any, seed: int, masks: Masks | None
    ) -> None:
        self._configured, self.n_states, self.n_actions, self._masks = configured, n_states, n_actions, masks
        self._choose_kernels()
        self.arrays = self._new_arrays(q0)  # all that changes as it learns, by key
        self.arrays |= {STREAM.key: stream(seed), "place": np.full(4, NOWHERE)}
        self.idle_tables: dict[str, np.ndarray] = {}  # those that only an earlier schedule read, by `saved_name`
        self._rebind()

    def _start(self, has_q0: bool) -> None:
        """Compute the starts of tables, and run `on run`."""
        if self.algorithm.start:
            self._call("start", has_q0=has_q0)

    @property
    def algorithm(self) -> ir.Algorithm:
        assert isinstance(self._configured.spec, ir.Algorithm)
        return self._configured.spec

    @property
    def settings(self) -> dict[str, float | str]:
        """Every parameter that is no input."""
        return self._configured.params

    @property
    def legal(self) -> np.ndarray | None:
        """(states, actions): the latest mask of each state, or None if none was ever given."""
        return seal(self._masks.here.view()) if self._masks else None

    @property
    def state_bound(self) -> int:
        """What every state that compiled code is given is below."""
        return self.algorithm.tiling.n_cells if self.algorithm.tiling else self.n_states

    @property
    def parts(self) -> list[str]:
        return [*self._kernels.program.parts, "place"]

    def values_from(self, tables: Mapping[str, np.ndarray], cells: np.ndarray) -> np.ndarray:
        """Where values are computed: those in some cells, with these `tables`, by key, in place of its own."""
        q = np.empty((*cells.shape, self.n_actions))
        given = {key: np.require(tables[key], np.float64, ["C", "W"]) for key in tables.keys() & self.arrays.keys()}
        try:
            self._call("values_at", **given, out=q.reshape(-1, self.n_actions), cells=cells.ravel())
        except ValueError as error:
            raise self.algorithm.as_fault(error) or error from None
        return q

    def grow(self) -> None:
        """Double the room for the episode or the model."""
        growing = [buffer.key for buffer in self._kernels.program.state if buffer.grows]
        self.arrays |= {key: doubled(self.arrays[key]) for key in growing}
        self._rebind()

    def _begin_masks(self) -> Masks:
        if self.algorithm.tiling:
            raise InputError(NO_MASKS)
        self._masks = masks = Masks(np.ones((self.n_states, self.n_actions), bool))
        self._choose_kernels()
        self._rebind()
        return masks

    def _reconfigure(self, configured: Configured) -> None:
        before, self._configured = self.algorithm, configured
        if self.algorithm is not before:  # a schedule has come or gone, and its clocks with it
            self.idle_tables |= {saved_name(table): self.arrays.pop(table_key(table.name)) for table in before.tables}
            self._adopt_kernels()
        self._rebind()

    def _adopt_kernels(self) -> None:
        """Go on with other code, and with the same arrays wherever it has a use for them."""
        self._choose_kernels()
        new = self._new_arrays(None)
        self.arrays = new | {key: old for key, old in self.arrays.items() if _goes_on(key, old, new)}
        place = self.arrays["place"]
        if not self.algorithm.needs_next_action:
            place[CHOSEN] = NOWHERE
        if not self.algorithm.follows_episodes:
            place[UNDER_WAY] = NOWHERE
        for table in self.algorithm.tables:
            key, kept = table_key(table.name), self.idle_tables.pop(saved_name(table), None)
            if kept is not None and (kept.shape, kept.dtype) == (new[key].shape, np.float64):
                self.arrays[key] = np.ascontiguousarray(kept)
            if table.name == "state_visits" and place[ARRIVED] != NOWHERE:
                rows = tiling.tiles(place[ARRIVED]) if (tiling := self.algorithm.tiling) else [place[ARRIVED]]
                self.arrays[key][rows] = np.maximum(self.arrays[key][rows], 1 / len(rows))

    def _choose_kernels(self) -> None:
        self._kernels = kernels(self.algorithm, Variant("agent", "given" if self._masks else "all"), self.flavour)

    def _new_arrays(self, q0: Any) -> dict[str, np.ndarray]:
        dimensions = self.algorithm.dimensions(self.n_states, self.n_actions, self._configured.numbers)
        dimensions = {**dimensions, "capacity": _FIRST_CAPACITY}
        return arguments.new_arrays(self._configured, self._kernels.program, dimensions, q0)

    def _available(self) -> dict[str, Any]:
        numbers = self._kernels.program.numbers(self._configured.numbers)
        sizes = {"n_states": self.n_states, "n_actions": self.n_actions}
        return {**sizes, **self.arrays, **numbers, **(self._masks.arrays if self._masks else {})}

    def _call(self, name: str, **given: Any) -> None:
        self._kernels.bind(name, self._available() | given)()

    def _rebind(self) -> None:
        """Tie the arrays to the compiled code once, so that a step passes only its own numbers."""
        self._act = self._kernels.bind("act", self._available(), {"s": 0}, checks_types=False)
        self._update = self._kernels.bind("update", self._available(), _TRANSITION, checks_types=False)


def _goes_on(key: str, old: np.ndarray, new: dict[str, np.ndarray]) -> bool:
    return key != ROWS and old.ndim == new.get(key, old).ndim


def saved_name(table: ir.Table) -> str:
    return f"{'clocks' if table.role == 'clock' else 'tables'}/{table.name.replace(' ', '_')}"
