"""The properties of a spec over tiles: its built module, the Agent and the training loop each equal the reference."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from rlc import ir
from rlc.project import with_tiling
from rlc.project.tiled import why_no_tiles
from rlc.verification import stepping, training
from rlc.verification.cases import Walk
from rlc.verification.search import Check
from rlc.verification.simulator import DRIFT, TILES
from rlc.verification.strategies import Fixed, any_values, walks, with_sizes
from rlc.verification.subjects import AgentSubject, KernelSubject

_CELLS = (0, 4, 6, 10, 17)  # for the states of a walk. Two of these share up to two of their three tiles


def checks(written: ir.Algorithm, fixed: Fixed) -> Iterator[Check]:
    if why_no_tiles(written):
        return
    algorithm = with_tiling(written, TILES.tiling)
    assert isinstance(algorithm, ir.Algorithm)
    cases = walks(written, with_sizes(written, fixed, 3), masked=False).map(partial(_over_tiles, algorithm))
    for name, subject in (("the kernel", KernelSubject), ("the Agent", AgentSubject)):
        test = partial(stepping.follows, subject, algorithm, False)
        yield Check("tiles", f"{name} equals the reference", cases, test, cost=4)
    check = training.simulator_check(written, fixed, DRIFT, lanes=2)
    yield replace(check, property="tiles", about="train equals the reference")


def _over_tiles(algorithm: ir.Algorithm, walk: Walk) -> Walk:
    width = walk.shape[1]
    dimensions = algorithm.dimensions(TILES.n_states, width, walk.numbers(algorithm))
    steps = [step._replace(s=_CELLS[step.s], s_next=_CELLS[step.s_next]) for step in walk.steps]
    drawn = {table.name: any_values(table, dimensions, walk.seed).tolist() for table in algorithm.tables}
    inputs = {name: values if np.ndim(values) == 0 else drawn[name] for name, values in walk.inputs.items()}
    q0 = None if walk.q0 is None else drawn[walk.table]
    return replace(walk, legal=[[True] * width] * TILES.n_states, coding=TILES, steps=steps, inputs=inputs, q0=q0)
