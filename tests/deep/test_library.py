import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import erduck
from erduck import store
from erduck.errors import Cancelled, ErduckError
from erduck.runtime import Run, running
from erduck.selection import library

STORED = Path(__file__).parent.parent / "data" / "format_1"
ADD = "CALL er_library_add(?, 't_a', 't_b', 't_truth')"
STORE = store.Store("things", "thing", "drop_thing")
WRITER = """
import itertools, sys
from erduck import store
shelf = store.Store("things", "thing", "drop_thing")
for number in itertools.count(int(sys.argv[1]), 2):
    with shelf.locked("x"):
        shelf.write("x", store.Item({"n": number}, {f"{file}.json": b"%d " % number * 50_000 for file in "ab"}))
"""


def added(con):
    return con.execute("SELECT name, a_rows, b_rows, matches FROM er_library() WHERE NOT built_in").fetchall()


def test_built_in_entries_are_what_the_listing_says(con, home):
    listed = {name: counts for name, *counts in con.execute("SELECT * EXCLUDE built_in FROM er_library()").fetchall()}
    assert {"products", "publications", "people", "companies"} <= set(listed)
    parts = library.find_entry("Companies").parts()
    assert listed["companies"] == [
        sum(map(len, side)) for side in zip(*((p.a, p.b, p.matches.a) for p in parts), strict=True)
    ]
    assert len({tuple(part.a.columns.column_names) for part in parts}) > 4
    assert not home.exists()


def test_add_repeat_replace_and_drop(con, generate, home):
    generate("t")
    assert (
        con.execute(ADD, ["Ours"]).fetchall()
        == con.execute(ADD, ["ours"]).fetchall()
        == [("ours", 100, 100, 60, False)]
    )
    con.execute("DELETE FROM t_truth WHERE a_id = (SELECT min(a_id) FROM t_truth)")
    with pytest.raises(duckdb.Error, match="overwrite := true"):
        con.execute(ADD, ["ours"])
    assert added(con) == [("ours", 100, 100, 60)]
    con.execute("CALL er_library_add('ours', 't_a', 't_b', 't_truth', overwrite := true)")
    assert added(con) == [("ours", 100, 100, 59)]
    assert len(list((home / "library" / "ours").iterdir())) == 5
    assert [con.execute("CALL er_library_drop('ours')").fetchall() for _ in range(2)] == [
        [("ours", True)],
        [("ours", False)],
    ]
    assert added(con) == []


def test_only_true_labels_are_matches(con, generate, home):
    generate("t")
    rows = "(1, 2, true), (1, 2, true), (3, 4, false), (5, 6, NULL)"
    con.execute(f"CREATE TABLE labels AS FROM (VALUES {rows}) v(a_id, b_id, is_match)")
    con.execute("CALL er_library_add('ours', 't_a', 't_b', 'labels')")
    assert [side.tolist() for side in library.find_entry("ours").parts()[0].matches] == [[1], [2]]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("CALL er_library_add('People', 't_a', 't_b', 't_truth')", "built-in"),
        ("CALL er_library_drop('people')", "built-in"),
        ("WITH m AS (FROM t_truth LIMIT 0) FROM er_library_add('x', 't_a', 't_b', 'm')", "no match"),
        ("WITH m AS (SELECT 999 a_id, 1 b_id) FROM er_library_add('x', 't_a', 't_b', 'm')", "not an id"),
        ("CALL er_train('Ditto')", "name of a matcher"),
        ("CALL er_train('x', train_on := 'nowhere')", "no entry 'nowhere'.*people"),
        ("FROM er_link('t_a', 't_b', matcher := 'dito')", "no matcher 'dito'.*ditto"),
    ],
)
def test_refusals(con, generate, home, query, message):
    generate("t")
    with pytest.raises(duckdb.InvalidInputException, match=message):
        con.execute(query).fetchall()


@pytest.mark.parametrize("name", ["../x", "../../x", "..", ".", "", "a/b", "a\\b", "x\n", "x.", "C:x", "x" * 101, "é"])
def test_names_cannot_leave_the_folder(con, generate, home, name):
    generate("t", rows=10)
    (kept := home.parent / "x").mkdir()
    (kept / "manifest.json").write_text("{}")
    calls = ["er_library_add(?, 't_a', 't_b', 't_truth')", "er_library_drop(?)", "er_model_drop(?)", "er_train(?)"]
    for call in [*calls, "er_train('m', train_on := ?)", "er_link('t_a', 't_b', matcher := ?)"]:
        with pytest.raises(duckdb.InvalidInputException, match="cannot name a"):
            con.execute(f"FROM {call}", [name]).fetchall()
    assert sorted(home.parent.rglob("*")) == [kept, kept / "manifest.json"]


def test_dropping_a_linked_folder_leaves_its_target(home, tmp_path):
    STORE.write("x", store.Item({}, {"a.json": b"1"}))
    target = (home / "things" / "x").rename(tmp_path / "elsewhere")
    (home / "things" / "x").symlink_to(target)
    assert STORE.drop("x")
    assert len(list(target.iterdir())) == 2


@pytest.mark.parametrize("pattern", ["manifest.json", "a-*", "matches-*", "types-*"])
@pytest.mark.parametrize(
    "harm", [lambda data: b"", lambda data: data[:-9], lambda data: b"[1]", lambda data: data[::-1]]
)
def test_a_damaged_entry_is_reported_and_can_be_dropped(home, pattern, harm):
    shutil.copytree(STORED, home)
    file = next((home / "library" / "cafes").glob(pattern))
    file.write_bytes(harm(file.read_bytes()))
    with pytest.raises(ErduckError, match=r"'cafes'.* is damaged.*er_library_drop\('cafes'\)"):
        library.find_entry("cafes").parts()
    assert library.drop_entry("cafes")


def test_a_manifest_cannot_name_other_files(home):
    body = {"facts": {}, "files": ["../../../secret"]}
    (folder := home / "things" / "x").mkdir(parents=True)
    (folder / "manifest.json").write_text(json.dumps({"format": 1, "digest": store.digest(body), **body}))
    with pytest.raises(ErduckError, match="not one of its files"):
        STORE.read("x")


def test_a_later_format_asks_for_an_upgrade(home):
    (folder := home / "things" / "x").mkdir(parents=True)
    (folder / "manifest.json").write_text(json.dumps({"format": store.FORMAT_VERSION + 1}))
    with pytest.raises(ErduckError, match="Upgrade erduck"):
        STORE.read("x")


def test_an_entry_of_format_1_opens(home):
    shutil.copytree(STORED, home)
    [(a, b, matches)] = library.find_entry("cafes").parts()
    assert a.columns["name"].take(pa.array(matches.a)).to_pylist() == ["Café Lumen", "Harwick Tea Rooms"]
    assert b.columns["title"].take(pa.array(matches.b)).to_pylist() == ["CAFE LUMEN", "Harwick Tearooms"]
    assert a.types == {"name": "VARCHAR", "opened": "DATE"}


def test_a_model_of_format_1_gives_the_scores_that_it_gave(con, home):
    shutil.copytree(STORED, home)
    scores = con.sql("""
        WITH a(id, name) AS (VALUES (1, 'Lumen Bakery'), (2, 'Harwick Works')),
             b(id, name) AS (VALUES (1, 'Lumen Bakeries')), p(a_id, b_id) AS (VALUES (1, 1), (2, 1))
        SELECT score FROM er_score('a', 'b', 'p', matcher := 'letters', calibrate := false)""").fetchall()
    assert [score for (score,) in scores] == pytest.approx([0.378453, 0.600538], abs=1e-4)
    assert con.sql("SELECT name, matcher, pairs FROM er_models()").fetchall() == [("letters", "emtransformer", 170)]


def test_readers_see_whole_items_while_writers_compete_and_are_killed(home):
    def whole():
        item = STORE.read("x")
        assert item is None or set(item.files.values()) == {b"%d " % item.facts["n"] * 50_000}
        return item and item.facts["n"]

    writers = [subprocess.Popen([sys.executable, "-c", WRITER, start]) for start in "01"]
    try:
        seen, deadline = set(), time.monotonic() + 120
        while len(seen) < 30 and time.monotonic() < deadline:
            seen.add(whole())
        assert len(seen) == 30
    finally:
        for writer in writers:
            writer.kill()
            writer.wait()
    assert whole() is not None
    assert STORE.drop("x")  # no lock was left behind


def test_waiting_for_a_lock_can_be_cancelled(home):
    with STORE.locked("x"), running(Run()) as run, pytest.raises(Cancelled):
        run.cancelled.set()
        STORE.drop("x")


def test_a_folder_that_cannot_be_written_is_explained(con, generate, home):
    generate("t", rows=10)
    home.write_text("a file")
    with pytest.raises(duckdb.Error, match="Set ERDUCK_HOME to a writable folder"):
        con.execute(ADD, ["ours"])


@pytest.mark.parametrize(
    "call",
    [
        "er_library()",
        "er_library_add('x', 't', 't', 'p')",
        "er_library_drop('x')",
        "er_train('x')",
        "er_models()",
        "er_model_drop('x')",
        "er_select('t', 't')",
        "er_similarity('t', 't', 'p')",
        "er_link('t', 't', matcher := 'ditto')",
        "er_link('t', 't', matcher := 'saved')",
    ],
)
def test_nothing_is_touched_without_external_access(home, call):
    with erduck.connect(config={"enable_external_access": False}) as con:
        con.execute("CREATE TABLE t AS SELECT 1 id, 'Lumen Bakery' AS name; CREATE TABLE p AS SELECT 1 a_id, 1 b_id")
        with pytest.raises(duckdb.Error, match="enable_external_access"):
            con.execute(f"FROM {call}").fetchall()
    assert not home.exists()


def test_a_damaged_entry_leaves_the_others_listed(con, home, capsys):
    shutil.copytree(STORED, home)
    shutil.copytree(home / "library" / "cafes", home / "library" / "broken")
    (home / "library" / "broken" / "manifest.json").write_text("{")
    assert [name for name, *_ in added(con)] == ["cafes"]
    assert "er_library_drop('broken')" in capsys.readouterr().err
