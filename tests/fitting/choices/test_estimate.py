"""`rlc.estimate`, against a likelihood that is written out here and SciPy's maxima of it."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import rlc
from rlc import InputError
from rlc.fitting.ranges import Ranges

DELTA = "param alpha = 0.3 in [0, 1] {}\nparam beta = 5 in [0, 20] {}\npolicy: softmax(beta * Q[s])\n"
DELTA += "update {{ Q[s, a] += alpha * (r - Q[s, a]) }}"


def simulated(subjects, trials, seed=0, **params):
    result = rlc.train(
        "delta_rule", "restless_bandit", runs=subjects, episodes=trials, seed=seed, params=params, choices=True
    )
    return result.choices.rename(columns={"run": "subject"})[["subject", "action", "reward"]]


def by_hand(rows, alpha, beta):
    """The logarithm of each choice's probability."""
    q, found = [0.0, 0.0], []
    for a, r in zip(rows["action"].tolist(), rows["reward"].tolist(), strict=True):
        found.append(-math.log1p(math.exp(beta * (q[1 - a] - q[a]))))
        q[a] += alpha * (r - q[a])
    return np.array(found)


def scipys_peak(score):
    starts = [(0.1, 2), (0.5, 5), (0.9, 10)]
    found = [
        optimize.minimize(lambda x: -score(*x), x, bounds=[(1e-9, 1 - 1e-9), (1e-9, 20)], tol=1e-13) for x in starts
    ]
    return min(found, key=lambda each: each.fun)


@pytest.fixture(scope="module")
def data():
    return simulated(6, 150, alpha=np.linspace(0.2, 0.5, 6), beta=5)


@pytest.fixture(scope="module")
def found(data):
    return rlc.estimate("delta_rule", data, by="subject")


def test_maxima_and_their_errors_are_scipys(data, found):
    for row, (subject, rows) in zip(found.table.itertuples(), data.groupby("subject"), strict=True):

        def total(alpha, beta, rows=rows):
            return by_hand(rows, alpha, beta).sum()

        peak = scipys_peak(total)
        assert (row.subject, row.choices, row.on_bound, row.failure) == (subject, 150, "", "")
        assert row.log_likelihood == pytest.approx(-peak.fun, abs=1e-6)
        assert (row.alpha, row.beta) == pytest.approx(peak.x, rel=1e-3)
        assert (row.aic, row.bic) == pytest.approx((4 + 2 * peak.fun, 2 * math.log(150) + 2 * peak.fun))
        steps = 1e-4 * np.eye(2)
        bend = [
            [sum(i * j * total(*peak.x + i * u + j * v) for i in (1, -1) for j in (1, -1)) for v in steps]
            for u in steps
        ]
        errors = np.sqrt(np.diag(np.linalg.inv(-np.array(bend) / 4e-8)))
        assert (row.alpha_se, row.beta_se) == pytest.approx(errors, rel=5e-3)
    assert found.table["starts_agreed"].min() > 5


def test_each_trial_has_its_probability_values_and_lets(data, found):
    own, (alpha, beta) = found.trials.query("subject == 2"), found.table.loc[2, ["alpha", "beta"]]
    assert own["probability"].to_numpy() == pytest.approx(np.exp(by_hand(own, alpha, beta)))
    assert own["error"].to_numpy() == pytest.approx((own["reward"] - own["q_chosen"]).to_numpy())
    assert special.expit(beta * (own["q_1"] - own["q_0"])).to_numpy() == pytest.approx(
        np.where(own["action"], own["probability"], 1 - own["probability"])
    )


@pytest.mark.parametrize("labels", [(1, 2), (1, -1), ("right", "left")])
def test_the_coding_of_actions_changes_nothing(data, found, labels):
    recoded = rlc.estimate("delta_rule", data.assign(action=np.array(labels)[data["action"]]), by="subject")
    assert recoded.table["log_likelihood"].tolist() == pytest.approx(found.table["log_likelihood"].tolist(), abs=1e-9)


def test_threads_and_other_subjects_change_nothing(data, found):
    assert rlc.estimate("delta_rule", data, by="subject", threads=1).table.equals(found.table)
    alone = rlc.estimate("delta_rule", data.query("subject == 4"), by="subject", threads=3).table
    assert alone.equals(found.table[4:5].reset_index(drop=True))


def test_a_missed_trial_changes_nothing_and_is_not_counted(data, found):
    gaps = data[::7].assign(action=np.nan, reward=-9)
    absent = pd.DataFrame({"subject": [6], "action": np.nan, "reward": 0}, index=[10**6])
    estimates = rlc.estimate("delta_rule", pd.concat([data, gaps, absent]).sort_index(kind="stable"), by="subject")
    assert estimates.table[:6].equals(found.table)
    assert estimates.table.loc[6, "failure"] == "every trial was missed"
    assert estimates.trials["probability"].isna().tolist() == estimates.trials["action"].isna().tolist()


def test_a_reset_starts_afresh(data):
    blocks = data.query("subject < 2").rename(columns={"subject": "block"})
    row = rlc.estimate("delta_rule", blocks, reset="block").table.loc[0]
    total = sum(by_hand(rows, row["alpha"], row["beta"]).sum() for _, rows in blocks.groupby("block"))
    assert (row["log_likelihood"], row["choices"]) == pytest.approx((total, 300))


def test_one_who_presses_one_key_still_has_two_and_lies_on_the_bounds(data):
    fixed = pd.DataFrame({"subject": 9, "action": [1] * 50, "reward": 0.1})
    row = rlc.estimate("delta_rule", pd.concat([data, fixed]), by="subject").table.loc[6]
    assert (row["alpha"], row["beta"], row["on_bound"]) == (1, 20, "alpha beta")
    assert row["log_likelihood"] == pytest.approx(by_hand(fixed, 1, 20).sum()) and math.isnan(row["beta_se"])


def test_a_choice_too_unlikely_for_a_float_has_its_logarithm():
    rows = pd.DataFrame({"action": [0, 1], "reward": [1000, 0]})
    fixed = rlc.estimate("delta_rule", rows, params={"alpha": 1, "beta": 20})
    assert fixed.table.loc[0, "log_likelihood"] == pytest.approx(-20_000 - math.log(2))


def test_a_subject_whose_fit_fails_is_marked_and_left_out_of_the_comparison(data, found):
    wild = pd.DataFrame({"subject": 9, "action": [0, 0, 0, 1], "reward": [1.7e308, -1.7e308, 1.7e308, 0]})
    estimates = rlc.estimate("delta_rule", pd.concat([data, wild, wild, wild]), by="subject")
    assert estimates.table[:6].equals(found.table) and "is NaN or infinite" in estimates.table.loc[6, "failure"]
    assert estimates.table.loc[6, ["alpha", "bic"]].isna().all() and estimates.comparison.equals(found.comparison)


def test_priors_give_the_mode_of_the_posterior(data, found):
    spec, rows = rlc.parse_spec(DELTA.format("~ beta(2, 3)", "~ gamma(3, 2)")), data.query("subject == 0")
    peak = scipys_peak(
        lambda a, b: by_hand(rows, a, b).sum() + stats.beta.logpdf(a, 2, 3) + stats.gamma.logpdf(b, 3, 0, 2)
    )
    row = rlc.estimate(spec, rows).table.loc[0]
    assert (row["alpha"], row["beta"], row["log_posterior"]) == pytest.approx((*peak.x, -peak.fun), rel=1e-4)
    assert row["log_likelihood"] == pytest.approx(by_hand(rows, row["alpha"], row["beta"]).sum())
    assert rlc.estimate(spec, rows, priors=False).table.loc[0, "alpha"] == pytest.approx(found.table.loc[0, "alpha"])


def test_the_other_priors_have_scipys_densities_and_slopes():
    from rlc.fitting.priors import log_density

    def expected(x):
        return stats.norm.logpdf(x[0], 0.2, 0.5), stats.lognorm.logpdf(x[1], 0.7, scale=math.e)

    parameters, x = (
        rlc.parse_spec(DELTA.format("~ normal(0.2, 0.5)", "~ lognormal(1, 0.7)")).parameters,
        np.array([0.6, 4]),
    )
    total, slopes = log_density([p for p in parameters if p.prior], x[None, :, None])
    assert total.item() == pytest.approx(sum(expected(x)))
    assert slopes.ravel() == pytest.approx(np.subtract(expected(x + 1e-6), expected(x - 1e-6)) / 2e-6)


def test_a_hierarchical_fit_finds_the_group_and_better_estimates():
    rng = np.random.default_rng(0)
    alpha, beta = special.expit(rng.normal(-0.5, 0.6, 120)), 20 * special.expit(rng.normal(-1.2, 0.4, 120))
    data = simulated(120, 80, alpha=alpha, beta=beta)
    together, alone = (rlc.estimate("delta_rule", data, by="subject", hierarchical=flag) for flag in (True, False))
    assert together.group[["mean", "sd"]].to_numpy() == pytest.approx(np.array([[-0.5, 0.6], [-1.2, 0.4]]), abs=0.2)
    assert (together.table["beta"] - beta).std() < 0.6 * (alone.table["beta"] - beta).std()
    # The probability of the choices under the group's law, by quadrature.
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    (m1, s1), (m2, s2) = together.group[["mean", "sd"]].to_numpy()
    rates, gains = special.expit(m1 + s1 * nodes)[:, None], 20 * special.expit(m2 + s2 * nodes)
    q, totals, everyone = np.zeros((120, 2, 40, 1)), np.zeros((120, 40, 40)), np.arange(120)
    for a, r in zip(*(data[name].to_numpy().reshape(120, 80).T for name in ("action", "reward")), strict=True):
        totals += special.log_expit(gains * (q[everyone, a] - q[everyone, 1 - a]))
        q[everyone, a] += rates * (r[:, None, None] - q[everyone, a])
    evidence = special.logsumexp(totals, (1, 2), np.outer(weights, weights) / math.tau).sum()
    assert together.comparison.loc[0, "integrated_bic"] == pytest.approx(4 * math.log(9600) - 2 * evidence, abs=1)


@pytest.mark.parametrize(
    ("ends", "plain"),
    [("in (1, inf)", lambda x: np.log(x - 1)), ("in (-inf, 9]", lambda x: -np.log(9 - x)), ("", lambda x: x)],
)
def test_a_groups_mean_and_deviation_are_on_the_plain_line(ends, plain):
    ranges = Ranges(
        rlc.parse_spec(f"param k = 4 {ends}\nupdate {{ Q[s, a] = k }}\npolicy: softmax(Q[s])").parameters[-1:]
    )
    mean, sd = ranges.unscaled(np.array([[0.5]]), np.array([[2.0]]))
    assert plain(ranges.from_line(np.array([[0.5, 2.5]]))[0][0]) == pytest.approx([mean.item(), (mean + sd).item()])


def test_a_mark_among_the_rewards_is_refused_but_a_high_score_is_not(data):
    marked = data.assign(reward=np.where(data.index == 5, -99, data["reward"]))
    with pytest.raises(InputError, match=r"-99.* must be a reward like the others"):
        rlc.estimate("delta_rule", marked, by="subject", missed=[-99])
    assert len(rlc.estimate("delta_rule", marked.replace({"reward": {1: 50}}), by="subject").table) == 6


def test_inputs_and_offers_come_from_columns():
    spec = rlc.parse_spec(
        "param k = 0 in [-5, 5]\ninput price[a]\npolicy: softmax(k * price[actions(s)])\nupdate { Q[s, a] = r }"
    )
    rows = pd.DataFrame(
        {"action": ["x"] * 3 + ["y"], "reward": 0, "left": "x", "right": "y", "px": 2, "py": 1, "pz": 9}
    )
    columns = {"price": {"x": "px", "y": "py", "z": "pz"}}
    row = rlc.estimate(spec, rows, columns=columns, actions=[*"xyz"], offered=["left", "right"]).table.loc[0]
    assert (row["k"], row["k_se"]) == pytest.approx((math.log(3), math.sqrt(1 + 1 / 3)), rel=1e-4)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("double_q_learning", {}, "double_q_learning has no likelihood, as its update draws at random"),
        ("dyna_q", {}, "dyna_q has no likelihood, as its planning"),
        ("thompson_sampling", {}, "its policy acts on random numbers"),
        ("q_learning", {}, "alpha.* staircase .*policy: softmax"),
        ("delta_rule", {"free": ["alpha", "gamma"]}, "gamma"),
        ("delta_rule", {"free": ["alpha"], "params": {"beta": 0}}, "flat in alpha"),
        ("delta_rule", {"free": ["alpha"], "params": {"alpha": 0.1}}, "alpha is both free and fixed"),
        ("delta_rule", {"hierarchical": True}, "needs 3 subjects"),
    ],
)
def test_refusals(data, model, options, message):
    with pytest.raises(InputError, match=message):
        rlc.estimate(model, data.query("subject == 0"), **options)


@pytest.mark.parametrize(
    ("state", "states", "message"),
    [
        ([None, "word"], None, "are words: list 'blue', 'pink' in the order"),
        ([None, "s2"], [1, 2, 3], "reads state 1, which never occurs"),
        (None, None, "reads state 2, which never occurs"),
        (["s1", "s2"], [2, 3, 1], "no trial .* starts in 0"),
    ],
)
def test_states_that_cannot_be_numbered_as_the_spec_means_are_refused(state, states, message):
    rows = pd.DataFrame({"c1": [0, 1], "s1": 1, "s2": [2, 3], "word": ["pink", "blue"], "c2": [1, 0], "r": [1, 0]})
    with pytest.raises(InputError, match=message):
        rlc.estimate("hybrid_two_step", rows, columns={"action": ["c1", "c2"], "state": state}, states=states)
