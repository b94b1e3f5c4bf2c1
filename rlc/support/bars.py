"""A progress bar, for a terminal or a notebook."""

import random
import sys
import time
from collections.abc import Sequence
from typing import Any, TextIO

DELAY = 0.4  # seconds; quicker work shows no bar, and never imports one
REDRAW = 0.1  # seconds


class _InTerminal:
    def __init__(self, title: str) -> None:
        state = random.getstate()  # importing rich draws a number, which a seeded program would miss
        from rich.console import Console
        from rich.progress import Progress

        random.setstate(state)
        console, shares_screen = Console(stderr=True), _is_terminal(sys.stdout)
        self._display = Progress(console=console, transient=True, auto_refresh=False, redirect_stdout=shares_screen)
        self._task = self._display.add_task(title, total=1.0)

    def draw(self, fraction: float) -> None:
        self._display.update(self._task, completed=fraction, refresh=True)
        self._display.start()

    def erase(self) -> None:
        self._display.stop()


class _InNotebook:
    """Plain HTML, as rich's bar needs ipywidgets there."""

    def __init__(self, title: str) -> None:
        from IPython.display import display

        self._title = title
        self._output: Any = display({"text/plain": ""}, raw=True, display_id=True)

    def draw(self, fraction: float) -> None:
        html = f'{self._title} <progress value="{fraction:.3f}" style="width: 20em"></progress> {fraction:.0%}'
        self._output.update({"text/html": html, "text/plain": f"{self._title} {fraction:.0%}"}, raw=True)

    def erase(self) -> None:
        self._output.update({"text/plain": ""}, raw=True)


def _is_terminal(stream: TextIO | None) -> bool:
    try:
        return stream is not None and stream.isatty()
    except (AttributeError, ValueError):  # a stand-in that only writes, or a closed file
        return False


def _is_notebook(stream: TextIO | None) -> bool:
    kernel = sys.modules.get("ipykernel.iostream")
    return kernel is not None and isinstance(stream, kernel.OutStream)


class Bar:
    """It appears after `DELAY`, unless one of the `streams` is redirected, and leaves nothing behind."""

    def __init__(self, title: str, streams: Sequence[TextIO | None]) -> None:
        self._title, self._due = title, time.monotonic() + DELAY
        self._drawn: _InNotebook | _InTerminal | None = None
        self._kind: type[_InNotebook | _InTerminal] | None = None
        if all(map(_is_notebook, streams)):
            self._kind = _InNotebook
        elif all(map(_is_terminal, streams)):
            self._kind = _InTerminal

    @property
    def is_watched(self) -> bool:
        return self._kind is not None

    def show(self, fraction: float) -> None:
        if self._kind and fraction < 1 and (now := time.monotonic()) >= self._due:
            self._drawn, self._due = self._drawn or self._kind(self._title), now + REDRAW
            self._drawn.draw(fraction)

    def close(self) -> None:
        if self._drawn:
            self._drawn.erase()
