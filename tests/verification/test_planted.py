"""`rlc verify` catches a fault in each pass. `python -m tests.verification.planted_faults` plants all the others."""

import pytest

from tests.verification.faults import SAMPLE
from tests.verification.planted_faults import ROOT, copy_tree, verdict


@pytest.fixture(scope="module")
def sound_tree(tmp_path_factory):
    copy_tree(ROOT, folder := tmp_path_factory.mktemp("sound").resolve())
    return folder


def test_the_sample_has_a_fault_in_each_pass():
    passes = {f"passes/{path.name}" for path in (ROOT / "rlc/passes").glob("*.py")}
    assert {fault.file for fault in SAMPLE} == passes - {"passes/__init__.py", "passes/scaled.py"}


@pytest.mark.sampled(4)
@pytest.mark.parametrize("fault", SAMPLE, ids=lambda fault: fault.name)
def test_a_planted_fault_is_caught(fault, sound_tree):
    word, detail = verdict(fault, sound_tree, seed=0)
    assert word == "caught", detail
