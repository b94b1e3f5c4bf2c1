"""What the cells of a table of outcomes mean."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from rlc.mdp import MDP, resolve
from rlc.support.diagnostics import InputError

HEADER = "state,action,reward,next_state,terminated"
CHANCES = "state,action,probability,next_state,reward,terminated"


def one_step_frame(rows=5000, **columns):
    steps = {"state": np.arange(rows), "action": 0, "reward": 0.0, "next_state": 0, "terminated": True}
    return pd.DataFrame(steps | columns)


def zeros_but(value, row=4321):
    return pd.Series([value if i == row else 0 for i in range(5000)], dtype=object)


@pytest.mark.parametrize("value", [0.4, np.float64(0.4), Decimal("0.4"), "0.4"])
@pytest.mark.parametrize("dtype", [object, "category"])
def test_a_rare_decimal_among_whole_objects_is_kept(value, dtype):
    rewards = MDP.from_table(one_step_frame(reward=zeros_but(value).astype(dtype))).reward
    assert (rewards[4321], rewards.sum()) == (0.4, 0.4)


@pytest.mark.parametrize("column", ["action", "next_state", "terminated"])
def test_a_rare_decimal_is_never_rounded_to_an_index_or_flag(column):
    with pytest.raises(InputError, match=rf"data row 4322: {column} is '0\.4'"):
        MDP.from_table(one_step_frame(**{column: zeros_but(0.4)}))


@pytest.mark.parametrize(
    "dtype", ["float16", "float32", "longdouble", ">f8", "Float64", "Sparse[float]", "string", "category"]
)
def test_numbers_of_any_dtype_are_read(dtype):
    frame = one_step_frame(2, reward=pd.Series([0.5, -2]).astype(dtype))
    assert MDP.from_table(frame[::-1]).reward.tolist() == [0.5, -2]


@pytest.mark.parametrize(
    "unused",
    [
        [1j, 2j],
        pd.period_range("2024", periods=2, freq="M"),
        pd.interval_range(0, 2),
        pd.arrays.SparseArray([0, 1.5]),
        pd.cut([1, 2], 2),
        [np.eye(2), np.eye(3)],
        [{"a": 1}, {2: object()}],
        [b"\xff", "\udce9"],
        [10**40, None],
    ],
)
def test_an_unused_column_of_any_dtype_is_no_obstacle(unused):
    frame = one_step_frame(2, reward=[1, 2], extra=unused)
    for source in (frame, frame.drop(columns="terminated")):
        assert MDP.from_table(source).reward.tolist() == [1, 2]


def test_a_row_with_nothing_but_a_note_is_not_dropped():
    frame = one_step_frame(2, note="").astype(object).reindex([0, 1, 2])
    assert MDP.from_table(frame.fillna("")).n_states == 2
    frame.at[2, "note"] = [1, 2]
    with pytest.raises(InputError, match="data row 3: state is missing"):
        MDP.from_table(frame)


def test_a_named_index_is_a_column():
    frame = one_step_frame(2, reward=[1, 2], sd=[0, 3])
    assert MDP.from_table(frame.set_index(["state", "sd"])).reward_sd.tolist() == [0, 3]


def test_equal_sequences_are_one_label():
    frame = one_step_frame(1, state=[(np.int64(0), 1)], next_state=[np.array([0, 1])], terminated=False)
    assert MDP.from_table(frame, start="[0, 1]").state_labels == ("[0, 1]",)


def write_rewards(folder, separator, *rewards, probability="1"):
    rows = [separator.join(f'{s}|0|"{probability}"|0|"{r}"|1'.split("|")) for s, r in enumerate(rewards)]
    (path := folder / "table.csv").write_text("\n".join([CHANCES.replace(",", separator), *rows]))
    return path


@pytest.mark.parametrize("separator", ";\t,")
@pytest.mark.parametrize("rewards", [("500", "1,000"), ("1", "-12,500"), ("0.5", "1,000"), ("0,5", "1.000")])
def test_a_mark_that_may_separate_thousands_is_refused(separator, rewards, tmp_path):
    with pytest.raises(InputError, match=f"line 3.*reward is '{rewards[1]}', which is ambiguous"):
        MDP.from_table(write_rewards(tmp_path, separator, *rewards))


def test_a_point_is_ambiguous_only_in_a_file_that_may_have_decimal_commas(tmp_path):
    assert MDP.from_table(write_rewards(tmp_path, "\t", "500", "1.250")).reward.tolist() == [500, 1.25]
    for separator, probability in ((";", "1"), ("\t", "1,0")):
        with pytest.raises(InputError, match=r"'1\.250', which is ambiguous"):
            MDP.from_table(write_rewards(tmp_path, separator, "500", "1.250", probability=probability))


def test_a_column_that_shows_its_decimal_mark_is_read(tmp_path):
    path = write_rewards(tmp_path, ";", "0,125", "1,250", probability="1,000")
    assert MDP.from_table(path).reward.tolist() == [0.125, 1.25]


def test_an_index_with_a_thousands_point_is_refused(tmp_path):
    (path := tmp_path / "table.csv").write_text("s;a;r;sp\n500;0;1;1.000\n")
    with pytest.raises(InputError, match=r"next_state is '1\.000'.*thousands"):
        MDP.from_table(path)


@pytest.mark.parametrize("before", [0, 60])
@pytest.mark.parametrize(("code", "number"), [("01", "1"), ("007", "07"), ("1e2", "100"), ("1_0", "10")])
def test_codes_that_spell_one_number_are_never_merged(code, number, before, saved):
    others = [f"{200 + i},0,0,{number},true" for i in range(before)]
    source = saved(HEADER, *others, f"{number},0,1,{number},true", f"{code},1,2,{number},true")
    with pytest.raises(InputError, match=f"data row {before + 2}.*state is '{code}'.*labels=True"):
        resolve(source)
    assert {code, number} <= set(resolve(source, labels=True, start=code).state_labels)


def test_padded_and_decimal_indices_are_indices(saved):
    assert resolve(saved(HEADER, "01,0,1,02,false", "02,0,1,01,true")).next_state.tolist() == [2, 1]
    assert resolve(saved(HEADER, "1,0,1,2.00,false", "2,0,1,1.0e+00,true")).next_state.tolist() == [2, 1]


def test_coordinates_with_an_underscore_are_labels(saved):
    mdp = resolve(saved(HEADER, "1_11,0,1,11_1,false", "11_1,0,1,1_11,true"), start="1_11")
    assert mdp.state_labels == ("11_1", "1_11")


@pytest.mark.parametrize("marker", ["NA", "NaN", "nan", "None", "NULL", "#N/A", "<NA>"])
def test_a_missing_value_is_no_label(marker, saved):
    with pytest.raises(InputError, match=r"data row 2.*action is .*not a missing value"):
        resolve(saved(HEADER, "0,left,1,0,true", f"0,{marker},1,0,true"))
    assert resolve(saved(HEADER, f"start,go,1,{marker},true")).state_labels == ("start",)


def test_a_formulas_error_is_neither_a_state_nor_an_end(saved):
    with pytest.raises(InputError, match=r"data row 1.*next_state is '#REF!'.*formula's error"):
        resolve(saved("s,a,r,sp", "start,go,1,#REF!"))


def test_none_can_be_a_label(saved):
    assert resolve(saved(HEADER, "0,none,1,0,true", "0,Na,1,0,true")).action_labels == ("Na", "none")
    source = saved(HEADER, "start,None,1,,true", "start,some,1,,true")
    assert resolve(source, labels=True).action_labels == ("None", "some")


@pytest.mark.parametrize("unseen", ["high\u200b", "high\x00", "high\t"])
def test_a_label_with_an_unseen_character_is_not_another_state(unseen):
    with pytest.raises(InputError, match="must be spelt 'high'"):
        MDP.from_table(one_step_frame(2, state="high", action=[0, 1], next_state=["high", unseen]), start="high")


def chances(saved, *probabilities):
    return resolve(saved(CHANCES, *(f"0,0,{p},0,{r},true" for r, p in enumerate(probabilities)))).probability


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        (["1/3", "2 / 3"], [1 / 3, 2 / 3]),
        (["0.3333"] * 3, [1 / 3] * 3),
        (["0.17"] * 6, [1 / 6] * 6),
        (["33.3%"] * 3, [1 / 3] * 3),
        (["0.5", "0.167", "1/3"], np.array([0.5, 0.167, 1 / 3]) / (0.667 + 1 / 3)),
        (["0.999", "0.000712"], np.array([0.999, 0.000712]) / 0.999712),
    ],
)
def test_fractions_and_rounded_probabilities_are_read(printed, expected, saved):
    assert chances(saved, *printed) == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize(
    "printed",
    [["0.3"] * 3, ["0.5", "0.4"], ["0.5", "0.49"], ["0.3300"] * 3, ["33/100"] * 3, ["0.999"], ["0.98", *"00000"]],
)
def test_a_sum_that_rounding_cannot_explain_is_refused(printed, saved):
    with pytest.raises(InputError, match=r"probabilities sum to 0\.9"):
        chances(saved, *printed)


@pytest.mark.parametrize("third", [np.float32(0.3333), 0.333, Fraction(1, 3)])
def test_a_frames_numbers_are_rounded_as_they_print(third):
    assert MDP.from_table(one_step_frame(3, state=[0] * 3, p=third)).probability == pytest.approx(
        [1 / 3] * 3, abs=1e-15
    )


@pytest.mark.parametrize("text", ["1/0", "1/2/2024", "half"])
def test_a_bad_fraction_is_named(text, saved):
    with pytest.raises(InputError, match=f"data row 1.*probability is '{text}'"):
        chances(saved, text)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ([0.25, 0.0, 0.75], [0.25, 0, 0.75]),
        (np.array([0, 1.0, 0]), [0, 1, 0]),
        (np.float32([0.5, 0.25, 0.25]), [0.5, 0.25, 0.25]),
        ((0, Fraction(1, 2), 0.5), [0, 0.5, 0.5]),
        (pd.Series([2, 2, 2, 0]).value_counts(normalize=True), [0.25, 0, 0.75]),
        ([0, 1, 2], [1 / 3] * 3),
        (np.array([2, 1]), [0, 0.5, 0.5]),
    ],
)
def test_floats_are_start_probabilities_and_integers_are_states(start, expected):
    listed = MDP.from_outcomes([[[(1, 0, 0, True)]]] * 3, start=start)
    assert listed.start.tolist() == MDP.from_table(one_step_frame(3), start=start).start.tolist() == expected


def test_start_probabilities_follow_the_order_of_the_labels():
    frame = one_step_frame(2, state=["b", "a"], next_state="a")
    assert resolve(frame, start="[0.25, 0.75]").start.tolist() == [0.25, 0.75]
    assert resolve(frame, start=pd.Series({"b": 0.25, "a": 0.75})).start.tolist() == [0.75, 0.25]
    prices = one_step_frame(2, state=[0.25, 0.75], next_state=0.25)
    assert resolve(prices, start=[0.25, 0.75], labels=True).start.tolist() == [0.5, 0.5]
