"""How a long call tells how far it is."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from rlc.support.bars import Bar
from rlc.support.diagnostics import InputError

Progress = Callable[[float], None]  # is given the fraction that is done
ProgressOption = Callable[[float], object] | bool | None  # a user's own function, or whether a bar may show
_screen = threading.Lock()  # held by the call whose bar may show


@contextmanager
def reporting(option: ProgressOption, title: str) -> Iterator[Progress | None]:
    """The function to report to, if anyone listens. Of calls within calls, only the outermost has a bar."""
    if callable(option):
        yield option  # type: ignore[misc]
    elif not isinstance(option, bool | None):
        raise InputError(f"progress must be True, False or a function of the fraction done, not {option!r}")
    elif option is False or _is_worker() or _screen.locked():
        yield None
    else:
        with _screen, closing(Bar(title, (sys.stdout, sys.stderr))) as bar:
            yield bar.show if bar.is_watched else None


def stage(progress: Progress | None, start: float, end: float) -> Progress | None:
    """For the part of the work that takes the whole from `start` to `end`."""
    return progress and (lambda fraction: progress(end if fraction >= 1 else start + fraction * (end - start)))


def stages(progress: Progress | None, count: int) -> list[Progress | None]:
    """For so many equal parts, one after another."""
    return [stage(progress, number / count, (number + 1) / count) for number in range(count)]


def _is_worker() -> bool:
    """The bars of a pool's threads or processes would overwrite each other."""
    processes = sys.modules.get("multiprocessing")
    return threading.current_thread() is not threading.main_thread() or bool(processes and processes.parent_process())
