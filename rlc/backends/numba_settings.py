"""The user's settings of Numba, such as NUMBA_DISABLE_JIT, where they bear on rlc's own code."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rlc.support.diagnostics import InputError

_SHAPE_THE_CODE = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")


def _config() -> Any:
    from numba import config

    config.reload_config()  # as each compile does
    return config


def require_compiler(with_bounds_checks: bool = False) -> None:
    config = _config()
    if config.DISABLE_JIT:
        raise InputError("NUMBA_DISABLE_JIT is set, but rlc's kernels run only when compiled: unset it")
    if with_bounds_checks and config.BOUNDSCHECK == 0:
        raise InputError(
            "NUMBA_BOUNDSCHECK=0 turns off the checks of indices that verify and simulators need: unset it"
        )


def code_settings() -> str:
    """Those that change compiled code, and that Numba's own cache overlooks."""
    config = _config()
    return repr([getattr(config, name) for name in _SHAPE_THE_CODE])


@contextmanager
def caching_beside_source() -> Iterator[None]:
    """Functions that are decorated meanwhile ignore NUMBA_CACHE_DIR, so that their code stays with its checksum."""
    config = _config()
    users, config.CACHE_DIR = config.CACHE_DIR, ""
    try:
        yield
    finally:
        config.CACHE_DIR = users
