"""What a long command shows while it works, and how it stops."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rlc.cli.status import INTERRUPTED
from rlc.support.bars import Bar
from rlc.support.progress import Progress


@contextmanager
def working(farewell: str = "", title: str = "Training") -> Iterator[Progress]:
    """Gives a function that shows progress. Meanwhile Ctrl-C ends the process at once.

    An exception would have to wait for a compile, and Numba can swallow it. Every file is written whole or not at all.
    """
    bar = Bar(title, [sys.stderr])

    def quit_now(*_: object) -> None:
        try:
            bar.close()
            os.write(2, f"rlc: interrupted{farewell}\n".encode(errors="replace"))
        finally:
            os._exit(INTERRUPTED)

    on_main_thread = threading.current_thread() is threading.main_thread()
    ours = on_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, quit_now)
    try:
        yield bar.show
    finally:
        bar.close()
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
