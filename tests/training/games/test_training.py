"""Games whose functions are compiled into the loop."""

import itertools

import numpy as np
import pytest

import rlc
from rlc.mdp.simulators.rules import Position
from rlc.reference import Draws, SplitMix64
from rlc.reference.words import branch
from rlc.training.job import make_job
from tests.mdp.simulators.examples import SHOP, SHOP_PARAMS
from tests.training.games.examples import FISHERY, GRIM, HASTY, PAPER, QUICK, agents_of


def test_the_profit_gain_is_that_of_independent_code():
    result = rlc.train("q_learning", "pricing", runs=64, steps=10**9, until_stable=100_000, params=PAPER, threads=1)
    assert result.stable.all()
    for found, wanted, error in ((result.profit_gain, 0.8487, 0.0035), (result.steps, 1_876_000, 10_000)):
        assert abs(found.mean() - wanted) < 4 * np.hypot(error, found.std(ddof=1) / 8)


def test_the_market_has_the_prices_and_initial_values_of_the_paper():
    game = rlc.resolve("pricing", margin=0)
    assert game.params["prices"][[0, -1]] == pytest.approx([1.472927, 1.924981], abs=1e-6)
    assert game.profit_range == pytest.approx(game.params["payoffs"][[0, -1], 0])
    request = QUICK | {"steps": 1, "runs": 4, "params": HASTY | {"alpha": 0}}
    wanted = game.params["payoffs"][:, 1].reshape(15, 15).mean(axis=0) / 0.05
    assert rlc.train("q_learning", game, **request).players[1].q[0, 7] == pytest.approx(wanted)
    result = rlc.train("q_learning", game, **request, q0=rlc.Players(None, 3))
    assert result.players[0].q[0, 7] == pytest.approx(wanted)
    assert (result.players[1].q == 3).all()


@pytest.mark.parametrize("firms", [2, 3, 4])
def test_no_firm_gains_by_leaving_the_nash_price_nor_all_by_leaving_the_monopoly_price(firms):
    game = rlc.resolve("pricing", firms=firms, prices=13, margin=0.1, memory=0, mu=0.3, cost=0.5)
    profits = game.params["payoffs"].reshape(*[13] * firms, firms)
    assert profits[(slice(None), *[1] * (firms - 1), 0)].argmax() == 1
    assert profits.sum(axis=-1).argmax() == np.ravel_multi_index([11] * firms, [13] * firms)
    assert game.profit_range == pytest.approx([profits[(k,) * firms][0] for k in (1, 11)])


def test_a_run_ends_once_no_player_has_changed_and_is_paid_by_the_cycle_that_follows():
    request = QUICK | {"runs": 8, "params": HASTY | {"player1.alpha": np.linspace(0.05, 0.4, 8)}}
    result = rlc.train("q_learning", "pricing", **request, choices=True)
    payoffs, cycles = result.job.env.params["payoffs"], set()
    for run in range(8):
        agents, last_change = agents_of(result, run, [0, 0]), 0
        logs = [own.choices[own.choices.run == run].to_numpy(object) for own in result.players]
        for step, rows in enumerate(zip(*logs, strict=True), 1):
            for agent, (_, _, _, s, a, r, s_next, *_) in zip(agents, rows, strict=True):
                before = agent.q[s].argmax()
                agent.update(s, a, r, s_next, False)
                last_change = step if agent.q[s].argmax() != before else last_change
        assert result.steps[run] == last_change + 2000
        path = [result.final_state[run]]
        while path.count(path[-1]) < 2:
            path.append(15 * result.players[0].policy[run, path[-1]] + result.players[1].policy[run, path[-1]])
        cycles.add(len(cycle := path[path.index(path[-1]) + 1 :]))
        assert result.greedy_rewards[run] == pytest.approx(payoffs[cycle].mean(axis=0), rel=1e-12)
    assert len(cycles) > 1


def test_a_game_of_one_player_equals_the_simulator():
    reset, step = (SHOP.rules.pinned.functions[role] for role in ("reset", "step"))

    def alone(state, actions, rng, p):
        state, reward, terminated = step(state, actions[0], rng, p)
        return state, (reward,), terminated

    request = {"runs": 9, "steps": 3000, "seed": 5, "params": SHOP_PARAMS, "threads": 1, "max_episode_steps": 70}
    game = rlc.train("q_learning", rlc.Game(reset, alone, (31, 11), (11,), SHOP.params), **request).players[0]
    simulator = rlc.train("q_learning", SHOP, **request)
    for name in ("q", "rewards", "episodes", "final_state"):
        np.testing.assert_array_equal(getattr(game, name), getattr(simulator, name))


@pytest.fixture(scope="module")
def fished():
    players = rlc.Players("dyna_q", "n_step_sarsa", GRIM)
    params = [{"alpha": 0.5, "planning": 2}, {"epsilon": "1 / sqrt(state_visits)", "n": 3}, {}]
    request = {"episodes": 60, "seed": 2, "q0": rlc.Players(1, None, None), "record": ["q", "angry"], "every": 30}
    return rlc.train(players, FISHERY, runs=2, params=params, threads=1, **request)


@pytest.mark.parametrize("run", [0, 1])
def test_a_game_equals_its_learners_driven_as_agents(fished, run):
    keys = [own.job.stream_keys(2) for own in fished.players]
    agents, rng = (
        agents_of(fished, run, [branch(key, run) for key, _ in keys]),
        Draws(SplitMix64(branch(keys[0][1], run))),
    )
    seats, returns = [seat.rules for seat in fished.job.env.seats], np.zeros((3, 60))
    for episode in range(60):
        state = seats[0].start(rng).state
        for t in range(12):
            rows = [FISHERY.encode(seat.observation(state), i) for i, seat in enumerate(seats)]
            actions = tuple(agent.act(s, seat.mask(state)) for agent, s, seat in zip(agents, rows, seats, strict=True))
            state, rewards, terminated = seats[0].pinned.functions["step"](state, actions, rng, seats[0].p)
            for i, (agent, seat) in enumerate(zip(agents, seats, strict=True)):
                s_next = FISHERY.encode(seat.observation(state), i)
                agent.update(rows[i], actions[i], rewards[i], s_next, terminated, t == 11, next_legal=seat.mask(state))
            returns[:, episode] += rewards
            if terminated:
                break
        if episode == 29:
            np.testing.assert_array_equal(fished.players[1].records["q"][run, 0], agents[1].q)
    for own, agent, own_returns in zip(fished.players, agents, returns, strict=True):
        np.testing.assert_array_equal(own.returns[run], own_returns)
        for name, table in own.tables.items():
            np.testing.assert_array_equal(table[run], agent.tables[name])
    assert len({key for key, _ in keys}) == 3
    assert list(fished.players[2].records) == ["q", "angry"]
    assert list(fished.players[0].records) == ["q"]


def test_the_greedy_rewards_of_a_random_game_are_those_of_long_play(fished):
    seats, rng, paid = [seat.rules for seat in fished.job.env.seats], np.random.default_rng(0), []
    q, is_angry = [own.q[0] for own in fished.players], True
    while len(paid) < 20_000:
        state = seats[0].start(rng).state
        for _ in range(12):
            values = (q[i][FISHERY.encode(seats[i].observation(state), i)] for i in range(2))
            actions = [
                np.where(seat.mask(state), row, -np.inf).argmax() for seat, row in zip(seats, values, strict=False)
            ]
            state, rewards, terminated = seats[0].pinned.functions["step"](state, (*actions, 1), rng, seats[0].p)
            paid.append(rewards)
            if terminated:
                break
    assert fished.players[2].tables["angry"][0] == is_angry
    assert fished.greedy_rewards[0] == pytest.approx(np.mean(paid, axis=0), rel=0.03)


def test_a_player_that_plans_goes_on_as_an_agent(fished):
    agent = fished.players[0].agent(1)
    np.testing.assert_array_equal(agent.q, fished.players[0].q[1])
    assert agent.arrays["model.visited"].any()


def test_each_player_of_a_matrix_game_sees_itself_first():
    payoffs = np.arange(2 * 3 * 4 * 3).reshape(2, 3, 4, 3)
    game = rlc.resolve("matrix_game", payoffs=payoffs, memory=2).pinned(0)
    for older, newer in itertools.combinations([(1, 0, 2), (0, 2, 3), (1, 1, 1)], 2):
        for player, seat in enumerate(game.seats):
            at = Position(0, 0)
            for actions in (older, older, newer):
                at, reward, _ = seat.rules.move(at, actions, None)
            turned = [np.roll(each, -player) for each in (older, newer, (2, 3, 4))]
            assert at.s == np.ravel_multi_index([*turned[0], *turned[1]], [*turned[2], *turned[2]])
            assert reward == payoffs[(*newer, player)]


def test_a_diverged_player_leaves_no_number_for_the_others(monkeypatch):
    monkeypatch.setattr("rlc.training.divergence.DIVERGENCE_FACTOR", 1)  # no value may pass 1, or its start
    with pytest.warns(rlc.DivergenceWarning, match=r"4 of 4 runs of q_learning \(player 1\)"):
        result = rlc.train("q_learning", "pricing", runs=4, params=HASTY, q0=rlc.Players(9, 0), bins=50_000, **QUICK)
    assert np.isnan(result.players[0].rewards).all()
    assert np.isnan(result.profit_gain).all()
    assert not result.players[0].diverged.any()


def test_rewards_may_be_a_new_list():
    def step(s, actions, rng, p):
        return (s + 1) % 9, [1.0 + k for k in range(2 + (s == p.long))], False

    game = rlc.Game(lambda rng, p: 0, step, 9, (2, 2), {"long": -1})
    assert rlc.train(GRIM, game, steps=20).greedy_rewards.tolist() == [[1, 2]]
    with pytest.raises(rlc.InputError, match=r"gives the rewards \[1.0, 2.0, 3.0\]"):
        rlc.train(GRIM, rlc.resolve(game, long=5), steps=20)


def test_a_strategy_may_tremble_and_count():
    policy = "policy: if random() < 0.1 then actions(s) == 0 else actions(s) == (N[1] > N[0])"
    agent = rlc.Agent(rlc.parse_spec(f"count N[a]\n{policy}\nupdate {{ N[number(s')] += 1 }}"), 2, 2)
    assert agent.q[0].tolist() == [1, 0]
    agent.update(0, 0, 0, 1, False)
    assert agent.q[0] == pytest.approx([0.1, 0.9])


def test_a_built_in_game_keeps_its_options_once_resolved():
    first = rlc.resolve("pricing", firms=3, prices=4, max_episode_steps=9)
    wanted = rlc.resolve("pricing", firms=3, prices=4, mu=0.5, max_episode_steps=9)
    assert rlc.resolve(first, mu=0.5).fingerprint == wanted.fingerprint != first.fingerprint


def test_a_strategy_alone_has_the_value_of_its_own_chances():
    """The last state has no legal action, and the first lacks the last."""
    legal = {0: {0: [(1, 1, 0.0, False)]}, 1: {0: [(1, 2, 1.0, True)], 1: [(1, 2, 5.0, True)]}, 2: {}}
    coin = rlc.parse_spec("policy: 0.25 * (actions(s) == 0) + 0.75 * (actions(s) == 1)")
    result = rlc.train(coin, rlc.MDP.from_outcomes(legal, start=0), episodes=5)
    assert result.q[0].tolist() == [[1, 0], [0.25, 0.75], [0, 0]] and not result.diverged.any()
    assert result.policy_values(gamma=1) == pytest.approx([4])
    with pytest.raises(rlc.InputError, match="no greedy policy"):
        rlc.train(coin, "cliff", steps=10, record="policy_value")
    with pytest.raises(rlc.InputError, match="with a memory"):
        rlc.Result.blank(make_job(GRIM, "cliff", steps=1), 1).policy_values(gamma=0.5)
