import io
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import pytest

import rlc
from rlc.cli import main
from rlc.support import bars
from rlc.support.progress import reporting

HIDE_CURSOR, SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"
REQUEST = {"runs": 8, "steps": 10**6, "threads": 1}


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def no_delay(monkeypatch):
    monkeypatch.setattr(bars, "DELAY", 0)
    monkeypatch.setenv("TERM", "xterm")


@contextmanager
def screen(out=Terminal, err=Terminal):
    with redirect_stdout(out()), redirect_stderr(err()) as shown:
        yield shown


def bars_on(shown):
    text = shown.getvalue()
    assert text.count(HIDE_CURSOR) == text.count(SHOW_CURSOR)
    return text.count(HIDE_CURSOR)


def test_each_long_call_shows_one_bar(trials):
    with screen() as shown:
        rlc.train("sarsa", "cliff", **REQUEST)
        rlc.sweep("sarsa", "cliff", **REQUEST)
        rlc.estimate("delta_rule", trials, by="subject", threads=1)
    assert bars_on(shown) == 3 and "Training" in shown.getvalue() and "Fitting" in shown.getvalue()


def test_a_command_shows_one_bar(trials, tmp_path):
    trials.to_csv(tmp_path / "trials.csv", index=False)
    with screen() as shown:
        assert main(["estimate", "delta_rule", str(tmp_path / "trials.csv"), "--by", "subject", "--threads", "1"]) == 0
    assert bars_on(shown) == 1


@pytest.mark.parametrize(
    ("streams", "progress"),
    [({}, False), ({}, lambda _: None), ({"out": io.StringIO}, None), ({"err": io.StringIO}, True)],
)
def test_no_bar_if_it_is_not_wanted_or_output_is_redirected(streams, progress):
    with screen(**streams) as shown:
        rlc.train("sarsa", "cliff", progress=progress, **REQUEST)
    assert not shown.getvalue()


def test_no_bar_before_the_delay(monkeypatch):
    monkeypatch.setattr(bars, "DELAY", 3600)
    with screen() as shown:
        rlc.train("sarsa", "cliff", **REQUEST)
    assert not shown.getvalue()


def test_no_bar_from_a_thread_or_an_inner_call():
    with screen() as shown, ThreadPoolExecutor() as pool:
        pool.submit(rlc.train, "sarsa", "cliff", **REQUEST).result()
        with reporting(None, "Outer"):
            rlc.train("sarsa", "cliff", **REQUEST)
    assert not shown.getvalue()


def test_an_interrupt_gives_back_the_cursor_and_the_streams():
    with screen() as shown:
        with pytest.raises(KeyboardInterrupt), reporting(None, "Training") as report:
            report(0.5)
            raise KeyboardInterrupt
        assert sys.stderr is shown
        rlc.train("sarsa", "cliff", **REQUEST)
    assert bars_on(shown) == 2


@pytest.mark.parametrize("hierarchical", [False, True])
@pytest.mark.parametrize("threads", [1, 2])
def test_the_progress_of_a_fit_rises_to_one_and_can_stop_it(trials, hierarchical, threads):
    seen, request = [], {"by": "subject", "hierarchical": hierarchical, "threads": threads}
    rlc.estimate("delta_rule", trials, progress=seen.append, **request)
    assert seen == sorted(seen) and seen[0] >= 0 and seen[-1] == 1
    with pytest.raises(ZeroDivisionError):
        rlc.estimate("delta_rule", trials, progress=lambda _: 1 / 0, **request)


def test_another_kind_of_progress_is_refused():
    with pytest.raises(rlc.InputError, match="progress must be True, False or a function"):
        rlc.train("sarsa", "cliff", steps=1, progress="bar")
