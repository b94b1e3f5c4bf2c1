"""Room on Python's stack for work that recurses deeply, as compiling does."""

from collections.abc import Callable
from typing import Any


def with_stack_room(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function below a frame so large that Python takes a megabyte for it, and half of that stays free.

    Otherwise Python maps and unmaps 16 KiB whenever calls cross the end of its stack: a tenth of a compile's time.
    """
    return function(*arguments)


with_stack_room.__code__ = with_stack_room.__code__.replace(co_stacksize=2**16)
