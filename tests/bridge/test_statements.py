"""The functions inside other SQL, and chained with each other."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import erduck

LINK = "SELECT a_id, b_id FROM er_link('x', 'y')"
LINKS = [(1, "p"), (3, "r")]


@pytest.mark.parametrize(
    "statements",
    [
        f"CREATE TABLE t AS {LINK}; FROM t",
        f"CREATE TABLE t (a INT, b TEXT); BEGIN; INSERT INTO t {LINK}; COMMIT; FROM t",
        f"""CREATE TABLE t AS SELECT 1 AS a, 'old' AS b; MERGE INTO t USING ({LINK}) ON a = a_id
            WHEN MATCHED THEN UPDATE SET b = b_id WHEN NOT MATCHED THEN INSERT VALUES (a_id, b_id);
            FROM t ORDER BY a""",
        f"CREATE VIEW v AS {LINK}; FROM v",
        f"CREATE TEMP MACRO m() AS TABLE {LINK}; FROM m()",
        """PREPARE p AS SELECT a_id, b_id FROM er_link($1, $2, threshold := $3, exclude := $4);
           EXECUTE p('x', 'y', 0.5, ['city'])""",
        "SET VARIABLE t = 'x'; SELECT a_id, b_id FROM er_link(getvariable('t'), 'y')",
        "SELECT f.a_id, g.a_id FROM er_link('x', 'y') f JOIN er_link('y', 'x') g ON f.a_id = g.b_id ORDER BY ALL",
        "SELECT x.id, l.b_id FROM x JOIN er_link('x', 'y') l ON l.a_id = x.id WHERE l.a.city <> 'Cardiff' ORDER BY ALL",
        f"""WITH l AS MATERIALIZED ({LINK})
            SELECT id, (SELECT b_id FROM l WHERE a_id = id) FROM x WHERE id <> 2 ORDER BY id""",
        f"SET threads = 1; {LINK} UNION {LINK} ORDER BY ALL",
        f"SET preserve_insertion_order = false; {LINK}",
        f"PRAGMA disable_optimizer; {LINK}",
        """WITH candidates AS (FROM er_knn_join('x', 'y', q := 2)), scores AS (FROM er_score('x', 'y', 'candidates'))
           SELECT a_id, b_id FROM er_cluster('scores') ORDER BY ALL""",
    ],
)
def test_inside_other_statements(con, jobs, statements):
    assert con.execute(statements).fetchall() == LINKS
    assert jobs == {}


def test_a_filter_on_the_result_does_not_reach_the_input(con, engine):
    assert con.execute(f"{LINK} WHERE a_id = 2 AND b.city = 'Norwich'").fetchall() == [(2, "q")]
    assert (len(engine.a), len(engine.b)) == (3, 3)


def test_only_running_a_query_runs_a_job(con, engine):
    for prefix in ("EXPLAIN", "DESCRIBE", "CREATE VIEW v AS", "PREPARE p AS"):
        con.execute(f"{prefix} {LINK}").fetchall()
    assert engine.calls == 0
    con.execute("EXECUTE p").fetchall()
    con.execute("DELETE FROM x WHERE id > 1")
    assert (con.execute("EXECUTE p").fetchall(), engine.calls) == ([(1, "p")], 2)


def test_cursors_on_several_threads(con):
    def first_link(number):
        with erduck.load(con.cursor()) as cursor:
            cursor.execute("CREATE TEMP TABLE mine AS SELECT id + ? AS id, name, city FROM x", [number])
            return cursor.execute("SELECT min(a_id) FROM er_link('mine', 'y')").fetchall()[0][0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(first_link, range(8))) == list(range(1, 9))


@pytest.mark.parametrize(
    ("keep", "unmatched"),
    [("matched", []), ("a", [(2, None)]), ("b", [(None, "q")]), ("all", [(2, None), (None, "q")])],
)
def test_keep_lists_unmatched_rows(con, keep, unmatched):
    rows = con.execute(
        "SELECT a_id, b_id, a.id, b.id, score IS NULL FROM er_link('x', 'y', keep := ?)", [keep]
    ).fetchall()
    assert rows == [(*pair, *pair, None in pair) for pair in LINKS + unmatched]


def test_the_contracts_columns(con):
    con.execute("CREATE TABLE s AS SELECT 1 AS a_id, 2 AS b_id, 0.9 AS score; CREATE TABLE old AS FROM er_dedupe('x')")
    expected = {
        "er_link('x', 'y')": "a_id b_id score a b",
        "er_dedupe('x')": "id entity_id score record",
        "er_dedupe('x', previous := 'old')": "id entity_id score record previous_id",
        "er_knn_join('x', 'y')": "a_id b_id similarity rank",
        "er_score('x', pairs := 's')": "a_id b_id score",
        "er_cluster('s')": "a_id b_id score",
        "er_entities('x', 's')": "id entity_id score",
        "er_evaluate('s', 's')": "precision recall f1 true_positives false_positives false_negatives",
    }
    assert {call: " ".join(con.sql(f"FROM {call}").columns) for call in expected} == expected


@pytest.mark.parametrize("empty", ["CREATE TABLE", "CREATE VIEW"])
def test_empty_tables_give_empty_results(con, jobs, empty):
    con.execute(f"{empty} e AS FROM x LIMIT 0; {empty} s AS SELECT 1 AS a_id, 2 AS b_id, 0.9 AS score LIMIT 0")
    for call in (
        *("er_link('e', 'y')", "er_link('x', 'e')", "er_link('e', 'e')", "er_dedupe('e')", "er_knn_join('e', 'y')"),
        *("er_knn_join('e')", "er_score('x', 'y', 's')", "er_cluster('s')", "er_entities('e', 's')"),
    ):
        assert con.execute(f"FROM {call}").fetchall() == [], call
    assert jobs == {}


def test_steps_within_one_table_return_its_ids(con):
    con.execute("INSERT INTO y VALUES ('a', 'Margaret Ellison', 'Leeds')")
    chained = """WITH near AS (FROM er_knn_join('y', k := 1)), scores AS (FROM er_score('y', pairs := 'near'))
                 SELECT list(id ORDER BY id) FROM er_entities('y', 'scores') GROUP BY entity_id ORDER BY ALL"""
    assert con.execute(chained).fetchall() == [(["a", "r"],), (["p"],), (["q"],)]


def test_clustering_breaks_ties_by_id_and_not_by_text_or_row_order(con):
    con.execute("CREATE TABLE s AS FROM (VALUES (10, 'k', 0.9), (9, 'k', 0.9), (11, 'j', NULL)) t(a_id, b_id, score)")
    assert con.execute("FROM er_cluster('s')").fetchall() == [(9, "k", 0.9)]


def test_the_default_path_imports_no_heavy_library(con, tmp_path):
    con.execute(f"EXPORT DATABASE '{tmp_path}'")
    script = f"""if True:
        import sys, erduck
        assert "duckdb" not in sys.modules
        con = erduck.connect().execute("SET enable_progress_bar = false; IMPORT DATABASE '{tmp_path}'")
        assert "numba" not in sys.modules
        con.execute("FROM er_link('x', 'y')").fetchall()
        con.execute("FROM er_dedupe('x')").fetchall()
        print(*sorted(set(sys.modules) & {{"pandas", "sklearn", "torch"}}))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
