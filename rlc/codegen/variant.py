"""What a module is specialised for. The default fits any table, and is what `rlc build` writes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlc import ir
from rlc.passes.likelihood import Request
from rlc.runtime.records import CURSOR, WIDE_CURSOR

MAX_VECTOR_ACTIONS = 64


@dataclass(frozen=True)
class SimulatorForm:
    module: str  # that has its compiled functions
    sizes: tuple[int, ...]  # of an observation
    is_seen_as_tuple: bool
    observes: bool
    is_tuple: bool  # the state
    reals: tuple[bool, ...]  # for each of its numbers, whether that is a float
    params: tuple[tuple[str, tuple[int, ...]], ...]  # each one's name and, for tuples, their shape
    ending_share: float  # of some steps at random, those that terminated
    cells: ir.Tiling | None = None  # if observations are real numbers
    restarts: bool = False  # an episode starts from the end of the last
    is_endless: bool = False  # it is known that no step terminates


@dataclass(frozen=True)
class Recording:
    names: tuple[str, ...]
    by_steps: bool  # and otherwise by episodes
    has_stages: bool  # the best action depends on the steps that are left


@dataclass(frozen=True)
class Variant:
    template: Literal["kernel", "agent", "train", "cuda", "live", "solver", "backups", "likelihood"] = "kernel"
    legal: Literal["optional", "given", "all"] = "optional"
    n_actions: int | None = None  # a known width unrolls the loops over actions
    sizes: tuple[tuple[str, int], ...] = ()  # further symbols that are known, for a spec's own loops
    interleaved: bool = False  # several runs share the loop, so that the processor can overlap their steps
    vector_rows: bool = False  # whole rows are SIMD values, which needs a known width and no illegal action
    is_large: bool = False  # one run's problem and tables do not fit the cache
    short_episodes: bool = False  # they end too often for the processor to guess when
    defers_fold: bool = False
    model_slots: int = 4  # outcomes in one block of the learned model
    model_chained: bool = True  # whether a pair may have more outcomes than that
    model_grows: bool = False  # how many more is not known
    environment: Literal["table", "simulator"] | None = None  # the one that is compiled into the loop
    simulator: SimulatorForm | None = None
    several: bool = False  # the problem differs between runs or phases
    hides_masks: bool = False  # a simulator's legal actions depend on its hidden state
    has_dead_ends: bool = False  # some state of a simulator has no legal action
    records_masks: bool = False
    outcomes: int | None = None  # the problem's outcomes for each pair, if padded to one number
    noisy: bool = False
    is_tiled: bool = False
    request: Request | None = None  # for a likelihood
    recording: Recording | None = None
    watches: bool = False  # a run stops once its greedy policy is stable
    per_run: tuple[str, ...] = ()  # the parameters that are passed as arrays, with an entry for each run
    keeps_choices: bool = False
    has_wide_cursor: bool = False  # a state may need more than 32 bits, as over tiles
    seated: bool = False  # the learner is one player of a game, whose loop calls this module's functions

    @property
    def known_sizes(self) -> dict[str, int]:
        return dict(self.sizes) | ({"n_actions": self.n_actions} if self.n_actions else {})

    @property
    def cursor(self) -> np.dtype:
        return WIDE_CURSOR if self.has_wide_cursor else CURSOR

    @property
    def is_built(self) -> bool:
        """Whether users read and call the module."""
        return self.template in ("kernel", "solver")

    @property
    def has_lanes(self) -> bool:
        """Whether it is a training loop, in which each array of the learner has one more axis in front."""
        return self.template in ("train", "cuda", "live")

    @property
    def notes_faults(self) -> bool:
        """Whether a fault ends just its own run, and raises nothing: other runs share the loop, or the GPU."""
        return self.has_lanes

    @property
    def masks_change(self) -> bool:
        """Whether a step may lead back to its own state under another mask."""
        return self.template in ("agent", "live", "likelihood") or self.hides_masks

    @property
    def draws_ahead(self) -> bool:
        """Whether SIMD makes the noise of rewards."""
        return self.noisy and self.template == "train"

    @property
    def prefetches(self) -> bool:
        """Whether a lane asks for its next rows while the others step."""
        return self.is_large and self.interleaved

    @property
    def picks_by_bits(self) -> bool:
        """Whether the candidates for an action fit one word, a bit each."""
        return self.n_actions is not None and self.n_actions <= MAX_VECTOR_ACTIONS

    @property
    def guesses(self) -> bool:
        """Whether to remember the last choice, as a guess at the next. A run alone has no other work to overlap."""
        return self.picks_by_bits and not self.interleaved
