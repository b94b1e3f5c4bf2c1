"""What the specs mean over tiles."""

import math
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import rlc
from rlc import Agent, Bins, InputError, Tiles
from rlc.codegen import Variant, generate
from rlc.project import shipped_specs, with_tiling

TILES = Tiles((0, 0), (1, 1), (2, 3), tilings=4)
CAR = rlc.resolve("MountainCar-v0", states=Tiles(counts=8), max_episode_steps=10_000)
REFUSED = {
    **dict.fromkeys(("dyna_q", "dyna_q_plus", "prioritized_sweeping"), "its model counts"),
    **dict.fromkeys(("successor_representation", "r_max", "ucbvi", "psrl"), "several axes of states"),
    **dict.fromkeys(("value_iteration", "policy_iteration", "relative_value_iteration"), "a solver"),
    "rvi_q_learning": "loops over the states",
    "gtd_lambda": "reads the trace",
    "delayed_q_learning": "takes L for a whole number",
    "sticky_forgetting": "takes Last for a whole number",
    "hybrid_two_step": "the number of a state",
}


@pytest.mark.parametrize(
    ("algorithm", "params", "episodes", "mean", "error"),
    [
        ("sarsa", {"alpha": 0.2}, 500, 168.79, 0.14),
        ("sarsa", {"alpha": 0.5}, 500, 143.56, 0.11),
        ("sarsa_lambda", {"alpha": 1.2, "lambda": 0.92}, 50, 181.9, 1.1),
    ],
)
def test_mountain_car_takes_as_many_steps_as_in_independent_code(algorithm, params, episodes, mean, error):
    result = rlc.train(algorithm, CAR, runs=100, episodes=episodes, params={"epsilon": 0, "gamma": 1} | params)
    assert result.lengths.mean() == pytest.approx(mean, abs=4 * math.sqrt(2) * error)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("algorithm", ["true_online_sarsa_lambda", "speedy_q_learning", "glie_monte_carlo"])
def test_one_tiling_equals_bins_bit_for_bit(algorithm):
    binned, tiled = (
        rlc.train(algorithm, "MountainCar-v0", episodes=100, q0=-3, params={"env.states": states})
        for states in (Bins(counts=(9, 7)), Tiles(counts=(9, 7), tilings=1))
    )
    assert len(np.unique(binned.q)) > 20 and binned.tables.keys() == tiled.tables.keys()
    for name in ("q", "returns", "final_state"):
        assert getattr(binned, name).tobytes() == getattr(tiled, name).tobytes()
    assert all(table.tobytes() == tiled.tables[name].tobytes() for name, table in binned.tables.items())


def features(observation, action, n_actions=2):
    """From the definition, for TILES: tiling j is shifted by (j, 3j) quarters of a tile."""
    x = np.zeros((4, 3, 4, n_actions))
    for j in range(4):
        x[j, int(2 * observation[0] + j / 4), int(3 * observation[1] + 3 * j % 4 / 4), action] = 1
    return x.reshape(-1, n_actions)


def episodes(count=3, length=12):
    rng = np.random.default_rng(0)
    for _ in range(count):
        seen, actions = rng.uniform(0, 0.99, (length + 1, 2)), rng.integers(2, size=length + 1).tolist()
        yield [
            (seen[t], actions[t], rng.normal(), seen[t + 1], t == length - 1, False, actions[t + 1])
            for t in range(length)
        ]


def test_a_dutch_trace_is_that_of_linear_true_online_sarsa():
    """Sutton and Barto (2018), the box of section 12.7."""
    agent = Agent("true_online_sarsa_lambda", TILES, 2, {"alpha": 0.6, "gamma": 0.9, "lambda": 0.8}, q0=2)
    w, alpha = np.full((48, 2), 0.5), 0.6 / 4
    for episode in episodes():
        z, old = np.zeros_like(w), 0.0
        for here, a, r, there, ends, _, b in episode:
            agent.update(here, a, r, there, ends, False, b)
            x = features(here, a)
            q, ahead = (w * x).sum(), 0.0 if ends else (w * features(there, b)).sum()
            z = 0.72 * z + (1 - alpha * 0.72 * (z * x).sum()) * x
            w, old = w + alpha * (r + 0.9 * ahead - old) * z - alpha * (q - old) * x, ahead
    assert agent.tables["Q"] == pytest.approx(w, abs=1e-12)
    assert agent.q_at((0.3, 0.9)) == pytest.approx([(w * features((0.3, 0.9), a)).sum() for a in (0, 1)])


def test_the_actor_follows_the_gradient_of_a_linear_softmax():
    agent = Agent("actor_critic", TILES, 2, {"alpha": 0.4, "beta": 0.8, "gamma": 1})
    theta, w = np.zeros((48, 2)), np.zeros((48, 1))
    for here, a, r, there, ends, *_ in (step for episode in episodes() for step in episode):
        agent.update(here, a, r, there, ends)
        x, each = features(here, 0, 1), [features(here, b) for b in (0, 1)]
        delta, odds = (
            r + (not ends) * (w * features(there, 0, 1)).sum() - (w * x).sum(),
            np.exp((theta * x).sum(axis=0)),
        )
        w, theta = w + 0.1 * delta * x, theta + 0.2 * delta * (each[a] - np.tensordot(odds / odds.sum(), each, 1))
    assert agent.tables["H"] == pytest.approx(theta, abs=1e-12)
    assert agent.tables["V"] == pytest.approx(w.ravel(), abs=1e-12)


def test_a_start_an_input_and_a_count_are_shared_among_the_tilings():
    spec = rlc.parse_spec(
        "input Phi[s] = 6\ntable V[s] = Phi[s] + 2\ntable Q[s, a] = 4\ncount N[s]\n"
        "update {\nN[s] += 1\nQ[s, a] = V[s] + N[s]\n}"
    )
    agent = Agent(spec, TILES, 2, {"Phi": 10})
    assert [set(agent.tables[name].flat) for name in ("Phi", "V", "Q")] == [{2.5}, {3}, {1}]
    agent.update((0.1, 0.1), 1, 0.0, (0.9, 0.9), False)
    # The second shares three of its four tiles with the first, and the third none.
    assert agent.q_at([(0.1, 0.1), (0.2, 0.1), (0.9, 0.9)]).tolist() == [[4, 13], [4, 4 + 9 * 3 / 4], [4, 4]]
    weights = agent.tables["Q"]
    assert (Agent(spec, TILES, 2, q0=weights).tables["Q"] == weights).all()
    assert Agent(spec, TILES, 2, q0=[1, 3]).q.tolist() == [[1, 3]] * 6
    with pytest.raises(InputError, match="all the weights"):
        Agent(spec, TILES, 2, q0=agent.q)


@pytest.mark.parametrize("name", shipped_specs())
def test_a_shipped_spec_compiles_or_is_refused_with_the_reason(name):
    spec = rlc.load(shipped_specs()[name])
    if name in REFUSED:
        with pytest.raises(InputError, match=REFUSED[name]):
            with_tiling(spec, TILES.tiling)
    else:
        assert "tile(s, tiling)" in generate(with_tiling(spec, TILES.tiling), Variant("kernel")).text


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("target: Q[0, 1]", "names a state by its number|uses the number of a state"),
        ("target: max(Q[s']) + number(s)", "number of a state"),
        ("scalar last = 0\nupdate {\nQ[last, a] += r\nlast = s\n}", "number of a state"),
        ("count N[s]\nupdate {\nN[s] += 1\nif N[s] == 5 { Q[s, a] += r }\n}", "takes N for a whole number"),
    ],
)
def test_what_needs_separate_states_is_refused(text, reason):
    with pytest.raises(InputError, match=reason):
        Agent(rlc.parse_spec(text), TILES, 2)


@pytest.mark.parametrize(
    ("name", "form"),
    [("double_q_learning", 0), ("off_policy_n_step_sarsa", 1), ("reinforce", 2), ("bootstrapped_q_learning", 2)],
)
def test_compiled_code_equals_the_reference(name, form):
    from rlc.verification import tiles
    from rlc.verification.search import search

    assert search(list(tiles.checks(rlc.load(name), {}))[form], 60, 0).failure is None


def test_a_count_below_one_does_not_stop_a_bonus():
    agent = Agent("ucb_q_learning", TILES, 2)
    for action in (0, 1):
        agent.update((0.1, 0.1), action, 0.0, (0.9, 0.9), False)
    assert {agent.act((0.45, 0.1)) for _ in range(30)} == {0, 1}  # here, the counts are a quarter each


@pytest.mark.parametrize("algorithm", ["replay_q_learning", "n_step_sarsa"])
def test_a_saved_agent_goes_on_exactly_with_states_past_32_bits(algorithm, tmp_path):
    tiles = Tiles(0, 1, (2,) * 6, tilings=32)
    seen = np.random.default_rng(0).uniform(0.6, 1, (21, 6))
    assert min(tiles.cells(seen)) > 2**32

    def go_on(agent, steps):
        return [(a := agent.act(seen[t]), agent.update(seen[t], a, t / 7, seen[t + 1], False))[0] for t in steps]

    go_on(agent := Agent(algorithm, tiles, 3), range(10))
    agent.save(tmp_path / "agent.npz")
    copies = [agent, Agent.load(tmp_path / "agent.npz"), pickle.loads(pickle.dumps(agent))]
    assert len({(*go_on(each, range(10, 20)), each.tables["Q"].tobytes(), each.coding) for each in copies}) == 1
    touched = {row for cell in tiles.cells(seen[:20]).tolist() for row in tiles.tiling.tiles(cell)}
    assert set() < set(np.flatnonzero(agent.tables["Q"].any(axis=1))) <= touched


def test_an_agent_of_format_2_opens():
    agent = Agent.load(Path(__file__).with_name("agent_v2.npz"))
    assert agent.coding == TILES and agent.q_at((0.1, 0.1)).tolist() == [0, 2]


def test_a_result_gives_its_values_anywhere():
    result = rlc.train("sarsa", CAR, runs=9, episodes=20, params={"alpha": 0.5}, record=["q"], every=10)
    centres = [CAR.decode(row) for row in range(64)]
    assert (result.q_at(centres) == result.q).all() and (result.policy_at(centres) == result.policy).all()
    assert (result.records["q"][:, -1] == result.q).all()
    tiles = CAR.coding.tiling.tiles(CAR.coding.cell((-0.51, 0.003)))
    assert result.q_at((-0.51, 0.003)) == pytest.approx(result.tables["Q"][:, tiles].sum(axis=1))
    assert (result.agent(3).q_at((-0.51, 0.003)) == result.q_at((-0.51, 0.003))[3]).all()
    assert {CAR.decode(row)[0] > 0.28 for row in result.final_state.tolist()} == {True}


class Masked(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(gymnasium.make("MountainCar-v0"))

    def reset(self, **options):
        return self.env.reset(**options)[0], {"action_mask": np.array([1, 0, 1])}


def test_a_live_environment_learns_over_tiles():
    live = rlc.resolve(gymnasium.Wrapper(gymnasium.make("MountainCar-v0")), states=Tiles(counts=8))
    result = rlc.train("sarsa_lambda", live, episodes=60, params={"alpha": 0.5, "epsilon": 0})
    assert live.live and result.lengths[0, -20:].mean() < 170


def drift(state, action, rng, p):
    return state + action * p.stride, 0.0, False


def walker(states, stride=0.1, **options):
    return rlc.Simulator(lambda rng, p: 0.5, drift, states, 2, {"stride": stride}, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Agent("sarsa", TILES, 2, legal=np.ones((6, 2), bool)), "tiles take no masks"),
        (lambda: Agent("sarsa", TILES, 2).act((0, 0), legal=[True, False]), "tiles take no masks"),
        (lambda: walker(Tiles(0, 1, 4), legal=lambda state, action, p: True), "tiles take no masks"),
        (
            lambda: rlc.train("sarsa_lambda", rlc.resolve(Masked, states=Tiles(counts=8)), steps=5),
            "tiles take no masks",
        ),
        (lambda: rlc.train("sarsa", CAR, steps=10, until_stable=5), "until_stable cannot watch tiles"),
        (lambda: rlc.train("sarsa", CAR, steps=10, record="regret"), "no table of outcomes"),
        (lambda: rlc.train("sarsa", CAR, steps=10, device="cuda"), "cannot run on a GPU"),
        (lambda: rlc.train("sarsa", CAR, steps=10, params={"alpha": 2.5}), r"in \[0, 2\]"),
        (lambda: rlc.train("sarsa", walker(Bins(0, 1, 4)), steps=10, params={"alpha": 1.5}), r"in \[0, 1\]"),
        (lambda: rlc.train("sarsa", walker(Bins(0, 1, 4), math.inf), steps=50), r"step\(state=.*nan.* not NaN"),
        (lambda: rlc.train("sarsa", walker(4), steps=10), "For real numbers, give states=rlc.Bins"),
        (lambda: Agent("sarsa", TILES, 2).act((0.5, math.nan)), "holds NaN"),
        (lambda: Agent("sarsa", 4, 2).q_at(0.5), "only bins and tiles"),
    ],
)
def test_a_refusal_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_an_agent_with_bins_takes_observations_and_masks():
    agent = Agent("q_learning", Bins(0, 1, 4), 3, {"alpha": 1, "gamma": 1}, q0=[5, 0, 1])
    assert agent.act(0.3, legal=[False, True, False]) == 1
    agent.update(0.3, 1, 1.0, 0.8, False, next_legal=[False, True, True])
    assert (agent.q_at(0.4).tolist(), agent.policy_at([0.4, 0.9, 0.0]).tolist()) == ([5, 2, 1], [1, 2, 0])


def test_a_simulator_shows_gymnasium_its_real_numbers():
    env = walker(Bins(0, 1, 4), stride=2.0).to_gymnasium()
    assert env.reset()[0].tolist() == [0.5]
    assert (seen := env.step(1)[0]).tolist() == [2.5] and seen in env.observation_space
