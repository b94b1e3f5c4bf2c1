import gzip
import io

import duckdb
import pandas as pd
import pytest

from rlc.mdp import MDP, resolve
from rlc.mdp.transitions import TRANSITION_COLUMNS
from rlc.support.diagnostics import InputError
from rlc.support.tables.headers import Schema
from rlc.support.tables.table import Table

SCHEMA = Schema(TRANSITION_COLUMNS, {}, None)
HEADER = "state,action,probability,next_state,reward,terminated\n"
ROWS = "1,0,1,1,2,true\n0,0,0.25,1,-1.5,false\n0,0,0.75,0,1.125,false\n0,1,1,0,0,true\n"
CLEAN = HEADER + ROWS
EXPECTED = MDP.from_outcomes(
    [[[(0.25, 1, -1.5, False), (0.75, 0, 1.125, False)], [(1, 0, 0, True)]], [[(1, 1, 2, True)]]]
).fingerprint
SPELLINGS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "upper": CLEAN.upper().replace("_", " "),
    "aliases": "s,a,p,s',r,done\n" + ROWS,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and quotes": "".join('"' + line.replace(",", '"\t"') + '"\n' for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n\n,,,,,\n  \n"),
    "title": "My problem\n\n" + CLEAN,
    "padded title": "My problem,,,,,\n,,,,,\n" + CLEAN,
    "title and semicolons": "Outcomes, first try\n" + CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "notes": HEADER.replace("\n", ",note\n") + ROWS.replace("\n", ',"a, b\nc"\n'),
    "flags as numbers": CLEAN.replace("true", "1.0").replace("false", "0"),
    "typographic minus": CLEAN.replace("-", "−"),
    "no next state at the end": CLEAN.replace("1,0,1,1,", "1,0,1,,"),
}


@pytest.fixture
def save(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "it's [1].csv"
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_tables_as_people_save_them(spelling, save):
    assert resolve(str(save(SPELLINGS[spelling]))).fingerprint == EXPECTED


@pytest.mark.parametrize("above", ["", "\n", "\n\n"])
@pytest.mark.parametrize("cell", ["abc", "", "1 2", "0x1F", "1e999", '"1,5"'])
def test_a_bad_number_is_named_in_a_file_with_no_title(above, cell, save):
    with pytest.raises(InputError, match=rf"line {8 + len(above)} \(data row 5\): reward is"):
        MDP.from_table(save(f"{above}{CLEAN}\n,,,,,\n1,1,1,0,{cell},true\n"))


def test_dataframes_parquet_and_gzip(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN))
    duckdb.from_df(frame).write_parquet(str(tmp_path / "t.parquet"))
    zipped = [tmp_path / "t.csv.gz", tmp_path / "U.CSV.GZ"]
    for path in zipped:
        path.write_bytes(gzip.compress(CLEAN.encode()))
    for source in (frame, frame.astype(str), tmp_path / "t.parquet", *zipped):
        assert resolve(source).fingerprint == EXPECTED
    frame.loc[2, "reward"] = float("nan")
    with pytest.raises(InputError, match="data row 3: reward is missing"):
        MDP.from_table(frame)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,1,1,0,abc,true", "reward is 'abc'"),
        ("1,1,1,0,NaN,true", "reward is 'NaN'"),
        ("1,1,1,0,,true", "reward is empty"),
        ('1,1,1,0,"1,234",true', "reward is '1,234', which is ambiguous"),
        ("1,1,1,0,1,maybe", "terminated is 'maybe'"),
        ("1,1,1,0,1,2", "terminated is '2'"),
        ("1,1,1,0", "terminated is empty"),
        ("1,1,1,0,1,5,true", "it has more cells"),
        ("l,1,1,0,1,true", "state is 'l'"),
        ("#1,1,1,0,1,true", "state is '#1'"),
        ("1,1.5,1,0,1,true", "action is '1.5'"),
        ("1,1,1,-1,1,true", "next_state is '-1'"),
        ("1,1,1,,1,false", "next_state is empty"),
        ("1,1,0.5,0,1,true", "state 1, action 1: the probabilities sum to 0.5"),
        ("1,1,1,7,1,false", "state 1, action 1: it leads to state 7"),
    ],
)
def test_a_bad_row_is_named(row, message, save):
    with pytest.raises(InputError, match=rf"line 9 \(data row 5\): {message}"):
        MDP.from_table(save(f"Title\n{CLEAN}\n,,,,,\n{row}\n"))


@pytest.mark.parametrize("row", ["0,0.5,1,0,0,true", "0,0,1", "0,0,1,0,0,true,7"])
def test_a_bad_row_is_found_far_into_a_file(row, save):
    with pytest.raises(InputError, match=r"(?i)line:? 30002"):
        MDP.from_table(save(HEADER + "0,0,1,0,0,true\n" * 30_000 + row))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (ROWS, "no column 'state'"),
        (CLEAN.replace("reward", "gain"), "no column 'reward'"),
        (CLEAN.replace("probability", "State"), "more than one column for 'state'"),
        (CLEAN.replace("probability", "chance"), "no 'probability' column"),
        (HEADER.replace(",", ";") + "0;0;1;0;1.000;true\n", "'1.000', which is ambiguous"),
    ],
)
def test_a_bad_file_is_explained(text, message, save):
    with pytest.raises(InputError, match=message):
        MDP.from_table(save(text))


@pytest.mark.parametrize("before", [1, 30_000])
def test_an_open_quote_never_swallows_rows(before, save):
    row = "0,0,1,0,0,true,fine\n"
    text = HEADER.replace("\n", ",note\n") + row * before + row.replace("fine", '"oops') + row * 2
    with pytest.raises(InputError, match=r"quote (that )?is not closed"):
        Table(save(text), SCHEMA)


def test_another_encoding_is_explained(save):
    with pytest.raises(InputError, match="UTF-8"):
        MDP.from_table(save(HEADER + "café,a,1,café,0,true\n", "cp1252"))


def test_labels_are_shared_by_state_and_next_state(save):
    path = save("Title\nstate,action,next_state,reward,done\nhome,walk,park,1,no\n\npark ,rest,bed,2,yes\n")
    for source in (path, pd.read_csv(path, skiprows=1).astype({"state": "category"})):
        mdp = MDP.from_table(source, start="home")
        assert (mdp.state_labels, mdp.action_labels) == (("bed", "home", "park"), ("rest", "walk"))
        assert (mdp.start.tolist(), mdp.next_state.tolist()) == ([0, 1, 0], [2, 0])
    with pytest.raises(InputError, match="say where episodes start"):
        resolve(path)
    with pytest.raises(InputError, match="did you mean 'home'"):
        resolve(path, start="hom")


def test_numbers_as_labels_keep_their_order_and_every_digit(save):
    big = 2**60
    table = Table(save(f"s,a,s',r,done\n10,1,{big},0,0\n9,-1,{big + 1},0,1\n"), SCHEMA)
    (state, following), labels = table.indices("state", "next_state", labels=True)
    assert labels == ("9", "10", str(big), str(big + 1))
    assert (state.tolist(), following.tolist()) == ([1, 0], [2, 3])
    assert table.indices("action", labels=True)[1] == ("-1", "1")


@pytest.mark.parametrize("label", ["on", "no", "(0, 1)", "1/2", "1.50", "None"])
def test_a_start_given_as_text_is_first_of_all_a_label(label, tmp_path):
    rows = [f'"{state}",go,1,0,1,true\n' for state in (label, "0", "1", "True", "False", "start")]
    (path := tmp_path / "table.csv").write_text(HEADER + "".join(rows))
    mdp = resolve(path, start=label, labels="true")
    assert mdp.start[mdp.state_labels.index(label)] == 1


def test_a_start_given_as_text_may_spell_several_states(tmp_path):
    (path := tmp_path / "table.csv").write_text(CLEAN)
    assert resolve(path, start="1").start.tolist() == [0, 1]
    assert resolve(path, start="{0: 0.25, 1: 0.75}").start.tolist() == [0.25, 0.75]
    assert resolve(path, start="['0', '1']", labels="true").start.tolist() == [0.5, 0.5]
