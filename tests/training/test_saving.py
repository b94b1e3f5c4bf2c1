import copy
import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import rlc
from rlc.training import saving
from tests.training.drivers import Wanderer, agent

STATEFUL = [
    *("sarsa", "double_q_learning", "glie_sarsa", "true_online_sarsa_lambda", "td_lambda", "actor_critic"),
    *("glie_monte_carlo", "n_step_sarsa", "dyna_q", "dyna_q_plus", "prioritized_sweeping"),
    *("off_policy_monte_carlo", "n_step_tree_backup", "replay_q_learning", "bootstrapped_q_learning"),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agent.npz"


def assert_continues_alike(first, second, world):
    assert copy.deepcopy(world).drive(second, 300) == world.drive(first, 300)
    assert saving.pack(first) == saving.pack(second)
    assert np.array_equal(first.q, second.q)


@pytest.mark.parametrize("name", STATEFUL)
@pytest.mark.parametrize("steps", [0, 7, 600])
def test_a_loaded_agent_continues_exactly(name, steps, path):
    legal = np.arange(36).reshape(12, 3) % 5 != 0
    original, world = agent(name, 12, 3, {"gamma": 0.9}, q0=0.5, seed=3, legal=legal), Wanderer(12)
    world.drive(original, steps)
    original.save(path)
    assert_continues_alike(original, rlc.Agent.load(path), world)


@pytest.mark.parametrize("name", ["monte_carlo", "dyna_q"])
def test_an_agent_that_has_grown_loads(name, path):
    original, world = agent(name, 40, 1), Wanderer(40, ending=0)
    world.drive(original, 3000)
    original.save(str(path))
    world.ending = 0.1
    assert_continues_alike(original, rlc.Agent.load(str(path)), world)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, copy.copy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_are_exact_and_independent(duplicate):
    original, world = agent("sarsa_lambda", 5, 2), Wanderer(5)
    original.note = "mine"
    world.drive(original, 20)
    twin = duplicate(original)
    assert twin.note == "mine"
    assert_continues_alike(original, twin, world)


def test_the_file_holds_the_spec_and_schedules_and_opens_without_rlc(path, tmp_path):
    spec = tmp_path / "mine.rlc"
    spec.write_text("# γ is mine\ntarget: max\n", encoding="utf-8")
    original, world = agent(spec, 4, 2, {"alpha": "1 / (1 + step + 10 * episode)", "gamma": 0.5}), Wanderer(4)
    world.drive(original, 20)
    original.save(path)
    spec.unlink()
    with np.load(path, allow_pickle=False) as stored:
        assert np.array_equal(stored["tables/Q"], original.q)
        assert json.loads(stored["agent.json"])["params"]["gamma"] == 0.5
    assert_continues_alike(original, rlc.Agent.load(path), world)


def test_a_file_of_version_1_still_loads():
    """It is Dyna-Q with α = γ = 0.5 and no planning after (0, 1, 2, 1), (1, 0, 4, terminated) and (0, 1, 4, 1)."""
    stored = rlc.Agent.load(Path(__file__).with_name("agent_v1.npz"))
    assert stored.q.tolist() == [[0, 3], [2, 0]]
    with np.load(io.BytesIO(saving.pack(stored))) as again:
        assert again["model/outcomes"].tolist() == [[0, 1, 1, 0, 2], [1, 0, 0, 1, 1]]
        assert again["model/rewards"].tolist() == [3, 4]
    assert stored.update(1, 0, 4, 0, True) == 2


EDITION_1 = Path(__file__).with_name("edition_1")
WENT_ON = json.loads((EDITION_1 / "went_on.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", WENT_ON)
def test_an_agent_of_edition_1_goes_on_as_it_did(name, recwarn):
    """rlc 0.1.0 saved these in mid-episode, and then took the steps below. Most have a wrong spec."""
    stored = rlc.Agent.load(EDITION_1 / f"{name}.npz")
    assert ["goes on as it did" in str(warning.message) for warning in recwarn] == ([] if "sound" in name else [True])
    for learner in (copy.copy(stored), stored):
        learner.params["gamma"] = "0.99"
        assert "".join(map(str, Wanderer(4, 0.3).drive(learner, 60))) == WENT_ON[name]["actions"]
        np.testing.assert_allclose(learner.q, WENT_ON[name]["q"], rtol=1e-12)


def rewrite(path, header=None, arrays=None):
    with np.load(path) as stored:
        members = dict(stored) | (arrays or {})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("agent.json", json.dumps(json.loads(members.pop("agent.json")) | (header or {})))
        for name, array in members.items():
            if array is not None:
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, array)


@pytest.mark.parametrize(
    ("header", "arrays", "message"),
    [
        ({"version": 3}, {}, "format version 3.*upgrade rlc"),
        ({"edition": 3}, {}, "edition 3 of the language: upgrade rlc"),
        ({"format": "other"}, {}, "not a saved agent"),
        ({"params": None}, {}, "no proper 'params'"),
        ({"n_states": 4}, {}, "damaged"),
        ({}, {"stream": None}, "'stream' is missing"),
        ({}, {"legal": None}, "damaged"),
        ({}, {"tables/Q": np.zeros(2)}, "'tables/Q' does not fit"),
        ({}, {"tables/Q": np.array([None])}, "damaged"),
        ({}, {"position": np.array([3, 0])}, "'position'"),
        ({}, {"model/outcomes": np.array([[0, 0, 3, 0, 1]])}, "'model/outcomes'"),
        ({}, {"model/outcomes": np.array([[-1, 0, 0, 0, 1]])}, "'model/outcomes'"),
        ({}, {"model/rewards": np.zeros(2)}, "'model/rewards'"),
    ],
)
def test_a_wrong_file_is_refused(header, arrays, message, path):
    learner = agent("dyna_q", 3, 2)
    learner.update(0, 0, 1, 1, False)
    learner.save(path)
    rewrite(path, header, arrays)
    with pytest.raises(rlc.InputError, match=message):
        rlc.Agent.load(path)


def test_a_damaged_file_never_loads_as_another_agent(path):
    learner = agent("sarsa", 3, 2, q0=np.arange(6).reshape(3, 2))
    content = saving.pack(learner)
    flipped = [content[:i] + bytes([content[i] ^ 0x55]) + content[i + 1 :] for i in range(len(content))]
    refused = 0
    for damaged in [b"", b"state,action\n", content[:-30], *flipped]:
        path.write_bytes(damaged)
        try:
            assert saving.pack(rlc.Agent.load(path)) == content
        except rlc.InputError:
            refused += 1
    assert refused > len(content) / 2


def test_a_failed_save_keeps_the_earlier_file(path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    learner = agent("sarsa", 3, 2)
    learner.save(path)
    learner.update(0, 0, 1, 0, True)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        learner.save(path)
    monkeypatch.undo()
    assert list(path.parent.iterdir()) == [path] and not rlc.Agent.load(path).q.any()


def test_a_wrong_path_is_named(path):
    with pytest.raises(rlc.InputError, match="there is no file"):
        rlc.Agent.load(path)
    with pytest.raises(rlc.InputError, match="is a folder"):
        agent("sarsa", 3, 2).save(path.parent)
