"""The committed modules, as a user calls them."""

import math
import re
import subprocess
import sys

import numba
import numpy as np
import pytest

import rlc
from generated import dyna_q, monte_carlo, q_learning, sarsa_lambda
from rlc.codegen import Variant, generate
from rlc.project import shipped_specs
from tests.training.drivers import Kernel, Wanderer


def table():
    return np.array([[0.0, 0.0], [4.0, 2.0]])


def strided():
    Q = np.zeros((4, 6))[::2, ::3]
    Q[:] = table()
    return Q


@pytest.mark.parametrize("Q", [table(), table().astype(np.float32), np.asfortranarray(table()), strided()])
def test_any_writable_table_of_floats_is_updated_in_place(Q):
    assert q_learning.update(Q, 0, 1, 1.0, 1, False, 0.5, 0.5) == 3
    assert Q.tolist() == [[0, 1.5], [4, 2]]


def test_a_default_runs_the_same_code_as_a_number_that_is_given():
    q_learning.update(table(), 0, 1, 1.0, 1, False, 0.5, 0.5, None)
    Q, compiled = table(), q_learning.update.signatures
    assert q_learning.update(Q, 0, 1, 1.0, 1, False) == 1 + 0.99 * 4 and Q[0, 1] == 0.1 * (1 + 0.99 * 4)
    assert q_learning.update(table(), 0, 1, 1.0, 1, False, gamma=0.5) == 3
    assert q_learning.update.signatures == compiled


@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (100_000, 3)])
def test_a_kernel_fits_any_size(shape):
    Q, rng = q_learning.init(*shape)
    s, a = shape[0] - 1, shape[1] - 1
    for _ in range(2):
        q_learning.update(Q, s, a, 1.0, s, False, 0.5, 0.5)
    assert Q[s, a] == Q.sum() == 0.875 and q_learning.act(Q, rng, s, 0.0) == a


@pytest.mark.parametrize("Q", [np.broadcast_to(table(), (2, 2)), table().astype(int), np.zeros(4)])
def test_a_table_that_cannot_be_updated_in_place_is_refused(Q):
    with pytest.raises(ValueError, match="Q must be a writable 2-dimensional"):
        q_learning.update(Q, 0, 1, 1.0, 1, False, 0.5, 0.5)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ((2, 0, 1.0, 1, False, 0.5, 0.5), IndexError, "state s"),
        ((-1, 0, 1.0, 1, False, 0.5, 0.5), IndexError, "state s"),
        ((0, 2, 1.0, 1, False, 0.5, 0.5), IndexError, "action a"),
        ((0, -1, 1.0, 1, False, 0.5, 0.5), IndexError, "action a"),
        ((0, 0, 1.0, 2, True, 0.5, 0.5), IndexError, "s_next"),
        ((0.5, 0, 1.0, 1, False, 0.5, 0.5), TypeError, "must be an integer"),
        ((0, 0, math.nan, 1, False, 0.5, 0.5), ValueError, "reward r is NaN"),
        ((0, 0, 1.0, 1, False, 1.5, 0.5), ValueError, "alpha must be"),
        ((0, 0, 1.0, 1, False, 0.5, math.nan), ValueError, "gamma must be"),
        ((0, 0, 1.0, 1, False, 0.5, 0.5, np.ones((2, 3), bool)), ValueError, "legal must have the shape"),
        ((0, 0, 1.0, 1, False, 0.5, 0.5, np.ones((2, 2))), ValueError, "array of booleans"),
        ((0, 1, 1.0, 1, False, 0.5, 0.5, np.eye(2, dtype=bool)), ValueError, "action a is illegal"),
        ((0, 0, 1.0, 1, False, 0.5, 0.5, np.diag([True, False])), ValueError, "no legal action"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(arguments, kind, message):
    Q = table()
    with pytest.raises(kind, match=message):
        q_learning.update(Q, *arguments)
    assert np.array_equal(Q, table())


def test_a_terminating_step_never_uses_the_next_row():
    Q = np.array([[0.0, 0.0], [math.nan, math.inf]])
    q_learning.update(Q, 0, 0, 1.0, 1, True, 0.5, 0.5)
    assert Q[0, 0] == 0.5


def test_the_kernel_runs_inside_a_users_compiled_loop():
    def corridor(Q, rng, legal, steps):
        s = 0
        for _ in range(steps):
            a = q_learning.act(Q, rng, s, epsilon=0.5, legal=legal)
            s_next = s + 2 * a - 1
            q_learning.update(Q, s, a, 1.0 * (s_next == 3), s_next, s_next == 3, 0.5, 0.5, legal)
            s = s_next % 3
        return Q

    compiled, legal = numba.njit(corridor), np.arange(8).reshape(4, 2) > 0
    Q = compiled(*q_learning.init(4, 2), legal, 2000)
    assert Q[:3, 1] == pytest.approx([0.25, 0.5, 1])
    assert np.array_equal(Q, corridor(*q_learning.init(4, 2), legal, 2000))
    with pytest.raises(IndexError, match="out of range"):
        compiled(*q_learning.init(2, 2), legal[:2], 2000)


def test_arrays_from_another_init_are_refused():
    learner = Kernel("sarsa_lambda", 3, 2)
    _, learner.known["E"], _, _ = sarsa_lambda.init(2, 2)
    with pytest.raises(ValueError, match="E must have the shape"):
        learner.update(2, 0, 1, 0, True)


@pytest.mark.parametrize("module", [monte_carlo, dyna_q])
def test_a_full_buffer_is_refused_and_changes_nothing(module):
    learner = Kernel(module.__name__.rpartition(".")[2], 30, 1)
    learner.known |= dict(zip(learner.known, small := module.init(30, 1, capacity=5), strict=False))
    with pytest.raises(BufferError, match="larger capacity"):
        Wanderer(30, ending=0).drive(learner, 2000)
    before = [array.copy() for array in small]
    with pytest.raises(BufferError):
        learner.update(0, 0, 1, 0, False)
    assert all(map(np.array_equal, before, small))


@pytest.mark.parametrize("template", ["agent", "train"])
def test_a_preset_is_the_same_code_as_its_expression(template):
    variant = Variant("train", "all", 4, environment="table") if template == "train" else Variant(template, "all")
    preset, spelt_out = (generate(rlc.parse_spec(f"target: {text}"), variant).text for text in ("max", "max(Q[s'])"))
    assert preset == spelt_out != generate(rlc.parse_spec("target: min(Q[s'])"), variant).text


@pytest.mark.parametrize("name", ["mellowmax", "actor_critic", "sarsa_lambda", "monte_carlo", "dyna_q"])
def test_no_step_allocates(name):
    learner = Kernel(name, 3, 2)
    Wanderer(3).drive(learner, 2)
    for function in (learner.module.act, learner.module.update):
        code = function.inspect_llvm(function.signatures[-1])
        assert not re.search(r"call .*@NRT_MemInfo_alloc", code) and "define" in code


def python(code, folder):
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True)


def test_importing_and_building_need_no_numba_and_the_package_needs_no_rlc(tmp_path):
    build = f"main(['build', {str(shipped_specs()['q_learning'])!r}])"
    python(
        f"import sys, rlc; from rlc.cli import main; assert {build} == 0; assert 'numba' not in sys.modules", tmp_path
    )
    python(
        "import sys; sys.modules['rlc'] = None; from generated import q_learning as k; Q, _ = k.init(2, 2)\n"
        "k.update(Q, 0, 0, 1.0, 1, True, 0.5, 0.5); assert Q[0, 0] == 0.5",
        tmp_path,
    )


def test_a_built_module_serves_as_an_algorithm():
    assert rlc.load(sarsa_lambda).source == rlc.load("sarsa_lambda").source


@pytest.mark.parametrize("name", ["monte_carlo", "td_lambda", "n_step_sarsa"])
def test_an_episode_cannot_jump_to_another_state(name):
    learner = Kernel(name, 3, 1)
    learner.update(0, 0, 0.0, 1, False)
    with pytest.raises(ValueError, match="the episode is at another state"):
        learner.update(2, 0, 10.0, 0, True)
    learner.update(1, 0, 0.0, 0, False, True)
    learner.update(2, 0, 10.0, 0, True)
    assert learner.q[0, 0] == 0 < learner.q[2, 0]
