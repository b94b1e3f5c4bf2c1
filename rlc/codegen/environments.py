"""The environments that run inside the training loop.

Each is a part whose template defines two functions of the lane's `cursor`: `first_state` returns the start of an
episode, and `move` answers the action. It may define `expect`, which is called once an action is chosen, and
`settle`, which is called once the step has been learned from.
"""

from functools import partial

from rlc.codegen.variables import Part, Variable, given, lanes_own
from rlc.codegen.variant import SimulatorForm, Variant
from rlc.ir import N_ACTIONS, N_STATES
from rlc.runtime.records import MEMO, NORMALS

_TABLE_ARRAYS = ("members", "world", "tails", "guide", "offsets", "noise", "starts", "start_tails", "start_guide")
_given, _own = partial(given, "environment"), partial(lanes_own, "environment")


def environment_part(variant: Variant) -> Part:
    """Where there are several problems, a lane's `place` has the number of its problem, and of its phase."""
    variables = _simulator(variant.simulator, variant) if variant.simulator else _given(*_TABLE_ARRAYS)
    if variant.several:
        variables += [*_given("lineup", "changes", "first_run"), _own("place", 2, dtype="uint32")]
    if variant.draws_ahead:
        variables += [
            _own("normals", NORMALS, is_scratch=True),
            _own("first_normal", 1, dtype="uint64", is_scratch=True),
        ]
    return Part("environment", tuple(variables), f"{variant.environment}.j2")


def _simulator(form: SimulatorForm, variant: Variant) -> list[Variable]:
    """`call` has the lane and the stream of the latest call."""
    variables = [
        *_given("has_action", *(f"p_{name}" for name, _ in form.params)),
        _own("wholes", len(form.reals), dtype="int64", is_scratch=True),
        _own("reals", len(form.reals), is_scratch=True),
        _own("memo", MEMO, dtype="int64", is_scratch=True, is_shared=True),
        _own("call", 2, dtype="uint64", is_scratch=True, is_shared=True),
    ]
    if variant.masks_change:
        variables += [_own(name, N_STATES, N_ACTIONS, dtype="bool", initial=True) for name in ("masks", "next_masks")]
    return variables
