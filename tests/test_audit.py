"""Intervals, the line of doubt, audits, and the ways to answer."""

import csv
import io
import sys

import duckdb
import numpy as np
import pexpect
import pyarrow as pa
import pytest

import erduck
from erduck.generators import dedupe_task, link_task
from erduck.matching.fast.matcher import FastMatcher

JOBS = {
    "'a', 'b'": ("er_link", "links", "(a_id, b_id) IN (FROM links)"),
    "'t'": (
        "er_dedupe",
        "clusters",
        "(FROM (SELECT count(DISTINCT cluster) = 1 FROM clusters WHERE id IN (a_id, b_id)))",
    ),
}


@pytest.fixture
def tasks(con):
    a, b, matches = link_task("products", 600, seed=1, noise=2.5)
    t, clusters = dedupe_task("products", 900, seed=1, largest=20, noise=2.5)
    for name, rows in {"a": a, "b": b, "t": t, "clusters": pa.table({"cluster": clusters})}.items():
        con.from_arrow(rows.add_column(0, "id", pa.array(range(len(rows))))).to_table(name)
    con.from_arrow(pa.table({"a_id": matches.a, "b_id": matches.b})).to_table("links")
    return con


def audited(con, tables, count):
    con.sql(f"""CREATE OR REPLACE TABLE audit AS SELECT a_id, b_id, {JOBS[tables][2]} AS is_match
                FROM er_review({tables}, n := {count}, purpose := 'audit')""")
    query = f"SELECT precision_low, precision, precision_high FROM er_estimate({tables}, audit := 'audit')"
    return con.sql(query).fetchall()[0]


@pytest.mark.parametrize("tables", JOBS)
def test_an_audit_holds_the_true_precision_and_a_full_one_is_exact(tasks, tables):
    job, truth, _ = JOBS[tables]
    true = tasks.sql(f"WITH r AS (FROM {job}({tables})) SELECT precision FROM er_evaluate('r', '{truth}')").fetchall()[
        0
    ][0]
    low, _, high = audited(tasks, tables, 100)
    assert tasks.sql("SELECT count(DISTINCT (a_id, b_id)) FROM audit").fetchall()[0] == (100,)
    assert low <= true <= high < low + 0.3
    assert true < 1 and audited(tasks, tables, 10**6) == pytest.approx((true,) * 3)


def test_an_audit_of_other_pairs_is_refused(tasks):
    tasks.sql("CREATE TABLE audit AS SELECT 0 AS a_id, 0 AS b_id, NULL::BOOLEAN AS is_match")
    with pytest.raises(duckdb.Error, match="no answer on any match"):
        tasks.sql("FROM er_estimate('a', 'b', audit := 'audit')").fetchall()


def test_a_doubtful_result_says_so_and_a_clear_one_does_not(tasks, capsys):
    tasks.sql("FROM er_link('a', 'a')").fetchall()
    assert capsys.readouterr().err == ""
    tasks.sql("FROM er_link('a', 'b', threshold := 0.998)").fetchall()
    assert "this result is doubtful" in capsys.readouterr().err
    tasks.sql("FROM er_link('a', 'b', threshold := 1)").fetchall()
    assert "rows have a clear best candidate" in capsys.readouterr().err


def test_inspection_reuses_the_fit_until_anything_changes(tasks, monkeypatch):
    fits, fit = [], FastMatcher.__init__
    monkeypatch.setattr(FastMatcher, "__init__", lambda *arguments: fits.append(fit(*arguments)))
    for statement, count in [
        ("FROM er_link('a', 'b')", 1),
        ("FROM er_estimate('a', 'b', threshold := 0.8)", 1),
        ("FROM er_review('a', 'b'); FROM er_explain('a', 'b', 'links')", 1),
        ("DELETE FROM b WHERE id = 7; FROM er_review('a', 'b')", 2),
        ("FROM er_review('a', 'b', k := 2)", 3),
        ("FROM er_review('b', 'a', k := 2)", 4),
    ]:
        tasks.execute(statement).fetchall()
        assert len(fits) == count, statement


def test_a_spreadsheet_gets_no_formula_and_its_answers_are_read(con, tmp_path):
    names = [
        "=HYPERLINK(1) Lumen",
        " +Harwick Works",
        "@Pennine Cycles",
        "-Okafor Law",
        "Tessaly Motors",
        "Brightwater",
    ]
    con.execute(
        "CREATE TABLE a AS SELECT '=' || generate_subscripts($1, 1) AS id, unnest($1) AS name, -1 AS n", [names]
    )
    con.sql("CREATE TABLE b AS SELECT -id[2:]::INT AS id, name || ' Ltd' AS name FROM a")
    path = tmp_path / "sheet.csv"
    con.sql(f"COPY (FROM er_review('a', 'b', n := 6, flat := true) ORDER BY a_id) TO '{path}'")
    rows = [*csv.DictReader(io.StringIO(path.read_text()))]
    texts = [row[column] for row in rows for column in ("a_id", "a.id", "a.name", "b.name")]
    assert len(rows) == 6 and not any(text.strip()[0] in "=+@-" for text in texts)
    assert rows[0]["a.n"] == rows[0]["b_id"] == "-1"
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0]])
        writer.writeheader()
        writer.writerows(
            row | {"is_match": said} for row, said in zip(rows, ["Yes", "N", " no", "0", "unsure", ""], strict=True)
        )
    scores = dict(
        con.sql(f"SELECT b_id, score FROM er_link('a', 'b', labels := '{path}', threshold := 0.01)").fetchall()
    )
    assert scores[-1] == 1 and scores.keys() == {-1, -5, -6}
    path.write_text(path.read_text().replace("Yes", "perhaps"))
    with pytest.raises(duckdb.Error, match="not 'perhaps'"):
        con.sql(f"FROM er_link('a', 'b', labels := '{path}')").fetchall()


def test_review_estimate_and_report_cover_er_resolve(tasks, tmp_path):
    both = "['a', 'b'], names := ['left', 'right']"
    tasks.sql(f"CREATE TABLE labels AS SELECT * REPLACE (score > 0.5 AS is_match) FROM er_review({both}, n := 5)")
    again = (
        f"SELECT count(*) FROM er_review({both}, labels := 'labels') JOIN labels USING (a_source, a_id, b_source, b_id)"
    )
    assert tasks.sql(again).fetchall()[0] == (0,)
    sizes = tasks.sql(f"SELECT count(*) FROM er_resolve({both}, labels := 'labels') GROUP BY entity_id").fetchall()
    pairs = int(sum(size * (size - 1) // 2 for (size,) in sizes))
    assert tasks.sql(f"SELECT matches FROM er_estimate({both}, labels := 'labels')").fetchall()[0] == (pairs,)
    tasks.sql(f"CALL er_report({both}, path := '{tmp_path}/r.html')")
    assert "right: " in (tmp_path / "r.html").read_text()


def test_the_prompt_in_a_terminal(tasks, tmp_path):
    tasks.sql(f"""ATTACH '{tmp_path}/shop.db' AS shop; CREATE TABLE shop.b AS FROM b;
                  CREATE TABLE shop.a AS SELECT id, COLUMNS(* EXCLUDE (id)) || chr(27) || '[2J' FROM a; DETACH shop""")
    prompt = pexpect.spawn(sys.executable, ["-m", "erduck", "review", f"{tmp_path}/shop.db", "a", "b"], timeout=90)
    shown = []
    for key, answered in zip("ynzuxn", [0, 1, 2, 1, 2, None], strict=True):
        if answered is not None:
            prompt.expect(rf"\({answered} answered\) ")
            shown.append(prompt.before)
        prompt.waitnoecho()
        prompt.send(key)
        if key == "x":  # no such key, so it is still asking
            prompt.delaybeforesend = 0.3
    prompt.expect(r"\(3 answered\) ")
    prompt.terminate(force=True)
    assert b"\x1b[7m" in shown[0] and b"\x1b[2J" not in shown[0]
    assert shown[1].partition(b"\n")[2] == shown[3].partition(b"\n")[2] != shown[4].partition(b"\n")[2]
    with duckdb.connect(tmp_path / "shop.db") as con:
        assert con.sql("SELECT is_match FROM labels").fetchall() == [(True,), (None,), (False,)]


def test_the_prompt_reads_lines_where_there_is_no_terminal(tasks, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("yes\nNo\n"))
    assert erduck.review(tasks, "t", labels="answers", threshold=0.6) == 2
    assert np.ravel(tasks.sql("SELECT is_match FROM answers").fetchall()).tolist() == [True, False]
