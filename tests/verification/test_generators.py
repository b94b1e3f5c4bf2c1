"""The generators reach what they are meant to reach, and damaged text never gives a traceback."""

import pytest
from hypothesis import given, settings

import rlc
from rlc import ir
from rlc.training.cpu import CpuTrainer
from rlc.training.job import make_job
from rlc.verification.strategies import trainings, walks
from rlc.verification.training import SHAPES
from tests.verification.damage import damaged, is_refused
from tests.verification.drafts import random_spec
from tests.verification.planted_faults import stale


def drawn(strategy, count):
    cases = []

    @settings(max_examples=count)
    @given(strategy)
    def keep(case):
        cases.append(case)

    keep()
    return cases


def test_walks_have_ties_self_loops_endings_and_illegal_actions():
    cases = drawn(walks(rlc.load("sarsa"), {}, masked=True), 25)
    steps = [step for case in cases for step in case.steps]
    assert len({(step.terminated, step.truncated) for step in steps}) == 4
    assert any(step.s == step.s_next and len(case.legal) > 1 for case in cases for step in case.steps)
    assert any(row.count(max(row)) > 1 and max(row) != 0 for case in cases for row in case.q0)
    assert any(not row[0] for case in cases for row in case.legal)
    assert max(len(case.steps) for case in cases) > 20


def test_each_shape_is_one_form_of_the_fused_loop():
    spec, forms = rlc.load("watkins_q_lambda"), []
    for shape in SHAPES:
        jobs = [make_job(spec, case.mdp(), steps=1) for case in drawn(trainings(spec, {}, shape), 40)]
        [variant] = {CpuTrainer(job, range(1), shape.lanes, "checked").loop.variant for job in jobs}
        forms.append((variant.interleaved, variant.outcomes, variant.legal, variant.noisy))
    assert forms == [(False, 1, "all", False), (True, 3, "given", True), (True, None, "all", False)]


def test_random_specs_cover_the_language():
    specs = [random_spec(seed) for seed in range(90)]
    learners = [spec for spec in specs if isinstance(spec, ir.Algorithm)]
    nodes = [node for spec in learners for node in spec.nodes]
    assert {node.name for node in nodes if isinstance(node, ir.Op)} >= ir.OPERATORS.keys()
    kinds = {ir.Let, ir.Assign, ir.When, ir.Spread, ir.If, ir.At, ir.Mix, ir.Uniform, ir.Draw, ir.Sample, ir.Reduce}
    kinds |= {ir.For, ir.Break, ir.Across, ir.Pick, ir.Row, ir.Cell, ir.Stored}
    assert all(any(getattr(spec, part) for spec in learners) for part in ("start", "begin", "end", "steps", "inputs"))
    assert {node.law for node in nodes if isinstance(node, ir.Draw)} == {"uniform", "normal", "index", "gamma", "beta"}
    assert any(spec.planning and spec.planning.replay for spec in learners)
    assert set(map(type, nodes)) >= kinds
    assert any(spec.returns for spec in learners) and any(spec.schedules for spec in learners)
    assert any(spec.planning and spec.planning.priority for spec in learners)
    assert len(learners) < len(specs)


@pytest.mark.parametrize("first", [0, 200])
def test_damaged_text_gets_a_diagnostic_or_renders(first):
    assert {is_refused(damaged(seed)) for seed in range(first, first + 200)} == {True, False}


def test_every_planted_fault_still_fits_its_file():
    assert [fault.name for fault in stale()] == [], "bring their text up to date in tests/verification/faults.py"
