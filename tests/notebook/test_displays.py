import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rlc
from rlc.experiments.statistics import interval
from rlc.notebook import results, specs
from rlc.project import configure, shipped_specs, with_tiling

HOSTILE = r"<b>$x$ & *y* `z` \(w\) [a](b)"


def markup(thing):
    (text,) = thing._repr_mimebundle_().values()
    return text


def rows(thing):
    lines = re.findall("<tr>(.*?)</tr>", markup(thing))
    return [[html.unescape(cell) for cell in re.findall("<t[dh].*?>(.*?)</t[dh]>", line)] for line in lines]


def test_every_shipped_spec_shows_the_formulas_of_explain():
    for name in shipped_specs():
        formulas = [line for line in rlc.explain(name, latex=True).split("\n") if line.startswith("& ")]
        assert formulas == [line for line in markup(rlc.load(name)).split("\n") if line.startswith("& ")]


def test_a_spec_over_tiles_says_so_and_keeps_its_wider_step_size():
    tiled = with_tiling(rlc.load("sarsa_lambda"), rlc.Tiles(0, 1, (4,), tilings=3).tiling)
    spec = configure(tiled, {"alpha": "linear(1.5, 0.1, 100, episode)"}).spec
    for text in (markup(spec), rlc.explain(spec)):
        assert "each tiling (3 in all)" in text and "an entry for each weight" in text


def test_a_long_spec_is_cut_between_sections(monkeypatch):
    monkeypatch.setattr(specs, "MAX_CHARACTERS", 500)
    text = markup(rlc.load("sarsa"))
    assert text.endswith("gives it all.") and "**Parameters**" in text and "**Learning**" not in text


def test_users_text_stays_text(result, estimates):
    spec = rlc.parse_spec(f"# {HOSTILE}\ntarget: max", HOSTILE)
    cliff = replace(rlc.resolve("cliff"), name=HOSTILE)
    labelled = replace(cliff, name="cliff", grid=None, state_labels=tuple(f"{HOSTILE}{n}" for n in range(48)))
    trained = rlc.Result(replace(result.job, env=cliff), 0, result.measures)
    fitted = replace(estimates, data=replace(estimates.data, name=HOSTILE))
    for thing in (spec, cliff, trained, rlc.solve("value_iteration", labelled), fitted):
        text = markup(thing).split("\n")[0]
        assert HOSTILE in html.unescape(text) and "mathjax_ignore" in text
        assert not re.search(r"<b>|[$*`\\\[]", text)


def test_a_problem_shows_its_map_or_its_sizes():
    assert rows(rlc.MDP.from_map("S#G\n.H."))[1:] == [["6", "4"], ["S", "#", "G"], ["", "X", ""]]
    assert rows(rlc.resolve("grid", rows=60, columns=60))[1:] == [["3,600", "4"]]
    assert rows(rlc.resolve("pricing"))[1:] == [["0", "225", "15"], ["1", "225", "15"]]
    assert "changes after step 1,000" in markup(rlc.Phases({0: "cliff", 1000: "cliff"}))


def test_a_result_shows_means_and_intervals(result):
    means = result.returns.mean(axis=1), result.returns[:, -20:].mean(axis=1), result.steps
    wanted = [interval(each.mean(), stats.t.ppf(0.975, 15) * stats.sem(each)) for each in means]
    assert dict(rows(result)) == dict(zip(("mean return", "final return", "steps"), wanted, strict=True))


def test_a_huge_result_is_read_in_part_and_says_so(result, monkeypatch):
    monkeypatch.setattr(results, "MAX_NUMBERS", 200)
    assert dict(rows(result))["steps"] == str(result.steps[0])
    assert "of the first 1 run." in markup(result)


def test_a_game_has_a_column_for_each_player_and_leaves_out_diverged_runs(game):
    game.players[1].diverged[2] = True
    titles, means, *_ = table = rows(game)
    assert titles == ["", "player 0: q_learning", "player 1: sarsa"]
    assert means == ["mean reward per step", "0.5 ± 6.4", "1.5 ± 6.4"]
    assert ["greedy reward", "0 ± 0", "1 ± 0"] in table and "1 diverged" in markup(game)


def test_a_solution_shows_its_policy():
    assert rows(rlc.solve("value_iteration", "cliff"))[-2:] == [[*"→" * 11, "↓"], ["↑", *"X" * 10, "G"]]
    unmapped = rlc.solve("value_iteration", replace(rlc.resolve("cliff"), grid=None))
    assert rows(unmapped)[-1] == ["19", str(unmapped.policy[19]), f"{unmapped.v[19]:.6g}"]
    assert "and 17 more rows" in markup(unmapped)


def test_a_fit_shows_the_first_rows_of_its_table():
    states = np.arange(60)
    log = {"state": states // 2, "action": states % 2, "reward": states, "next_state": 0, "terminated": True}
    fit = rlc.fit("q_learning", pd.DataFrame(log))
    assert rows(fit)[1:] == [[str(n // 2), str(n % 2), f"{n / 10:g}", "1", "greedy" * (n % 2)] for n in range(20)]
    assert "and 40 more rows" in markup(fit)


def test_estimates_show_the_comparison_and_each_parameter(estimates):
    table, alphas = rows(estimates), estimates.table.query("model == 'twin'")["alpha"]
    assert [row[:3] for row in table[1:3]] == [["delta_rule", "2", "6"], ["twin", "2", "6"]]
    assert table[-2][:2] == ["twin", "alpha"] and float(table[-2][2]) == pytest.approx(alphas.median(), rel=0.01)
