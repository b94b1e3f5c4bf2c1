"""Commands on a console that is not UTF-8."""

import io

import pytest

from rlc.cli import main


class Console(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.fixture
def shown(monkeypatch):
    def command(line, encoding="ascii"):
        console = Console(io.BytesIO(), encoding, write_through=True)
        with monkeypatch.context() as patch:
            for stream in ("stdout", "stderr"):
                patch.setattr(f"sys.{stream}", console)
            main(line.split())
        text = console.buffer.getvalue().decode(encoding)
        assert "\\" not in text
        return text

    return command


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_policy_has_plain_arrows(shown, encoding):
    assert "> > v\n^ X X" in shown("solve --env cliff", encoding)


def test_a_table_stays_aligned(shown):
    header, row = shown("run q_learning --env cliff --runs 8 --episodes 10").split("\n\n")[1].splitlines()[:2]
    assert " +/- " in row and len(row) == len(header)


def test_equations_and_errors_spell_out_their_symbols(shown):
    assert "delta <- r + gamma" in shown("explain sarsa")
    assert "'kappa'" in shown("explain κ")
