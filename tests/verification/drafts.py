"""A random spec for each seed. Two in three use loops and all that goes with them."""

from random import Random

from rlc import InputError, SpecError, parse_spec
from rlc.project.build import compile_spec
from tests.verification.loop_generator import LoopWriter
from tests.verification.spec_generator import Writer


def draft(seed, attempt=0):
    """The text of a spec. The checker refuses some of these, such as one whose target nothing reads."""
    return (LoopWriter if seed % 3 else Writer)(Random(f"{seed} {attempt}")).text()


def random_spec(seed):
    for attempt in range(200):
        try:
            spec = parse_spec(draft(seed, attempt), f"random_{seed}")
            compile_spec(spec)  # which refuses one that is too large
        except (SpecError, InputError):
            continue
        return spec
    raise AssertionError("the checker refuses all that the generator writes")
