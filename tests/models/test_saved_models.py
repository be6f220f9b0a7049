"""er_fit and matcher := name."""

import json
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from erduck.generators import dedupe_task, link_task
from erduck.matching.fast import network
from erduck.options import Options
from erduck.pipeline import model_files, model_rows, saved

FIXTURE = Path(__file__).parents[1] / "data" / "format_1"
FORMS = {
    "link": ("SELECT a_id, b_id, score FROM er_link", "'a', 'b'"),
    "dedupe": ("SELECT id, entity_id, score FROM er_dedupe", "'t'"),
    "resolve": ("FROM er_resolve", "['a', 'b']"),
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("ERDUCK_HOME", str(tmp_path / "home"))
    saved._opened.clear()
    return tmp_path / "home"


def load(con, domain="people", rows=300, seed=3):
    """The tables a and b with their truth, and t with duplicates. All have a key, a tenant and a load day."""
    (a, b, matches), (t, clusters) = link_task(domain, rows, seed), dedupe_task(domain, rows, seed)
    in_a = np.arange(len(a)) + len(b)
    in_a[matches.a] = matches.b
    for name, table, entity in (("a", a, in_a), ("b", b, np.arange(len(b))), ("t", t, clusters)):
        con.register("given", table.append_column("entity", pa.array(entity)))
        con.sql(f"""CREATE OR REPLACE TABLE {name} AS
                    SELECT id, * EXCLUDE (id, entity), 'shop ' || entity % 3 AS tenant, hash(id, '{name}') % 90 AS day,
                           CASE id % 4 WHEN 0 THEN 'K-' || hash(entity) % 1000000 WHEN 1 THEN '0000' END AS code
                    FROM (SELECT row_number() OVER () - 1 AS id, * FROM given)""")
    con.register("given", pa.table({"a_id": matches.a, "b_id": matches.b}))
    con.sql("CREATE OR REPLACE TABLE truth AS FROM given")


def rows(con, query):
    return con.sql(query).fetchall()


def result(con, form, options=""):
    query, tables = FORMS[form]
    return rows(con, f"{query}({tables}{options})")


def fit(con, form, options=""):
    return rows(con, f"CALL er_fit('m', {FORMS[form][1]}{options})")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("domain", "options"),
    [
        ("people", ""),
        ("products", ", exact := ['tenant'], exclude := ['code'], near := {'day': 60}"),
        ("companies", ", identify := ['code'], agree := ['tenant'], once_per := ['day']"),
        ("publications", ", columns := ['code', 'tenant']"),
    ],
)
def test_it_gives_the_jobs_own_result_after_its_folder_is_copied(con, home, monkeypatch, form, domain, options):
    load(con, domain)
    expected = result(con, form, options)
    fit(con, form, options)
    shutil.copytree(home / "models" / "m", home / "elsewhere" / "models" / "copy")
    monkeypatch.setenv("ERDUCK_HOME", str(home / "elsewhere"))
    assert expected
    assert result(con, form, ", matcher := 'Copy'") == expected
    assert result(con, form, f", matcher := 'copy'{options}") == expected


def label(con, form):
    """Answers for the review's questions, some of which go against the scores."""
    sources = "a_source, b_source," * (form == "resolve")
    con.sql(f"""CREATE TABLE l AS SELECT {sources} a_id, b_id, score > 0.02 AS is_match
                FROM er_review({FORMS[form][1]}, n := 12)""")


@pytest.mark.parametrize("form", FORMS)
def test_it_keeps_what_labels_taught_and_obeys_them(con, form):
    load(con, "products")
    label(con, form)
    expected = result(con, form, ", labels := 'l'")
    fit(con, form, ", labels := 'l'")
    assert expected != result(con, form)
    assert result(con, form, ", matcher := 'm'") == result(con, form, ", matcher := 'm', labels := 'l'") == expected


def test_a_label_does_not_follow_its_id_to_another_row_and_a_later_label_overrules_it(con):
    load(con)
    con.sql("CREATE TABLE l AS SELECT a_id, (b_id + 1) % 100 AS b_id, true AS is_match FROM truth LIMIT 1")
    fit(con, "link", ", labels := 'l'")
    forced = "SELECT count(*) FROM er_link('a', 'b', matcher := 'm'{}) JOIN l USING (a_id, b_id)"
    assert rows(con, forced.format("")) == [(1,)]
    con.sql("CREATE TABLE later AS SELECT * REPLACE (false AS is_match) FROM l")
    assert rows(con, forced.format(", labels := 'later'")) == [(0,)]
    con.sql("UPDATE a SET id = (id + 7) % (SELECT count(*) FROM a)")
    assert rows(con, forced.format("")) == [(0,)]


def f1(found, truth):
    return 200 * len(found & truth) / (len(found) + len(truth))


@pytest.mark.parametrize("domain", ["people", "products"])
def test_five_rows_at_a_time_are_linked_about_as_well_as_all_at_once(con, domain):
    load(con, domain, 400)
    fit(con, "link")
    found = set()
    for start in range(0, 150, 5):
        query = f"WITH few AS (FROM a WHERE id BETWEEN {start} AND {start + 4}) SELECT a_id, b_id FROM er_link"
        found |= {*rows(con, f"{query}('few', 'b', matcher := 'm')")}
    whole, truth = ({row[:2] for row in own if row[0] < 150} for own in (result(con, "link"), rows(con, "FROM truth")))
    assert f1(found, truth) > f1(whole, truth) - 3


def test_new_rows_are_read_in_any_order_and_case_of_columns_and_further_columns_change_nothing(con):
    load(con)
    fit(con, "link")
    con.sql("CREATE TABLE a0 AS FROM a; CREATE TABLE b0 AS FROM b")
    con.sql("DELETE FROM a WHERE id % 2 = 0; DELETE FROM b WHERE id % 5 = 0")
    expected = result(con, "link", ", matcher := 'm'")
    shuffled = ", ".join(f'"{name}" AS "{name.upper()}"' for name in reversed(con.table("a").columns))
    con.sql(f"CREATE OR REPLACE TABLE a AS SELECT {shuffled}, 'note ' || id % 9 AS remark FROM a")
    assert result(con, "link", ", matcher := 'm'") == expected != []
    reason = rows(con, "SELECT ignored FROM er_columns('a', 'b', matcher := 'm') WHERE a_column = 'remark'")
    assert reason == [("the model does not compare it",)]


def test_the_steps_and_the_inspection_give_the_models_scores(con):
    load(con, "companies")
    fit(con, "link")
    con.sql("DELETE FROM a WHERE id >= 40; CREATE TABLE links AS FROM er_link('a', 'b', matcher := 'm')")
    expected, given = rows(con, "SELECT a_id, b_id, score FROM links"), "'a', 'b', 'links', matcher := 'm'"
    assert rows(con, f"FROM er_score({given})") == expected != result(con, "link")
    assert rows(con, f"SELECT DISTINCT a_id, b_id, score FROM er_explain({given}) ORDER BY ALL") == expected
    assert rows(con, "SELECT matches FROM er_estimate('a', 'b', matcher := 'm')") == [(len(expected),)]
    assert len(rows(con, "FROM er_review('a', 'b', n := 3, matcher := 'm')")) == 3


@pytest.mark.parametrize("form", FORMS)
def test_empty_tables_give_no_rows(con, form):
    load(con)
    fit(con, form)
    con.sql("DELETE FROM a; DELETE FROM b; DELETE FROM t")
    assert result(con, form, ", matcher := 'm'") == []
    with pytest.raises(duckdb.InvalidInputException, match="nothing to learn from"):
        fit(con, form, ", overwrite := true")


def test_a_list_may_come_in_another_order(con):
    load(con)
    fit(con, "resolve")
    groups = "SELECT list((source, id) ORDER BY source, id) FROM er_resolve({}, matcher := 'm') GROUP BY entity_id"
    one, other = ({str(own) for own in rows(con, groups.format(order))} for order in (["a", "b"], ["b", "a"]))
    assert f1(one, other) > 98


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("FROM er_dedupe('a', matcher := 'm')", "fitted on two tables"),
        ("FROM er_resolve(['a', 'b'], matcher := 'm')", "fitted on two tables"),
        ("FROM er_link('a', 'b', matcher := 'm', agree := ['tenant'])", "fitted with no agree"),
        ("FROM er_link('a', 'b', matcher := 'm', semantic := true)", "semantic"),
        ("FROM er_link('a', 'b', matcher := 'm', exclude := ['tenant'])", "column 'tenant'"),
        ("WITH c AS (SELECT * EXCLUDE tenant FROM b) FROM er_link('a', 'c', matcher := 'm')", "'tenant', which 'c'"),
        ("FROM er_link('a', 'b', matcher := 'n')", r"no matcher 'n'.*\(m\)"),
        ("CALL er_fit('m', 't')", "overwrite := true"),
        ("CALL er_train('m', train_on := 'people')", "overwrite := true"),
        ("CALL er_fit('Fast', 't')", "name of a matcher"),
        ("CALL er_fit('../m', 't')", "cannot name a model"),
        ("CALL er_index('i', 'b', matcher := 'm', entities := true)", "fitted on two tables"),
        ("CALL er_index('i', 'b', matcher := 'best')", "a model from er_fit"),
        ("CALL er_index('i', 'b', matcher := 'm', queries := 'a')", "learns nothing"),
    ],
)
def test_a_call_that_does_not_fit_the_model_is_refused(con, query, message):
    load(con, rows=60)
    fit(con, "link")
    with pytest.raises(duckdb.InvalidInputException, match=message):
        rows(con, query)


def test_it_is_listed_private_repeatable_and_dropped(con, home):
    load(con)
    assert fit(con, "link") == fit(con, "link")
    assert rows(con, "SELECT name, matcher, train_on, epochs FROM er_models()") == [("m", "fast", "a, b", None)]
    assert sys.platform == "win32" or stat.S_IMODE((home / "models" / "m").stat().st_mode) == 0o700
    assert rows(con, "CALL er_model_drop('m')") == [("m", True)]
    with pytest.raises(duckdb.InvalidInputException, match="no matcher"):
        result(con, "link", ", matcher := 'm'")


def test_a_models_folder_cannot_name_a_cluster(con):
    load(con, rows=60)
    fit(con, "link")
    model = saved.SavedModel.named("m")
    model.facts.options.update(cluster="127.0.0.1:1", k=4)
    assert model.options(Options()) == Options(k=4)


def test_a_damaged_file_is_named(con, home):
    load(con, rows=60)
    fit(con, "link")
    next((home / "models" / "m").glob("learned-*")).write_bytes(b"noise")
    with pytest.raises(duckdb.InvalidInputException, match=r"is damaged: learned-"):
        result(con, "link", ", matcher := 'm'")


def test_it_scores_with_its_own_networks_in_another_process(con, tmp_path, monkeypatch):
    load(con)
    fit(con, "link")
    con.sql(f"COPY a TO '{tmp_path}/a.parquet'; COPY b TO '{tmp_path}/b.parquet'")
    expected, shipped = result(con, "link"), network.default_weights()
    blunt = network.Weights._make(own._replace(output=0 * own.output) for own in shipped)
    network.save_weights(blunt, tmp_path / "blunt.npz", np.zeros(1, np.float32))
    monkeypatch.setenv("ERDUCK_WEIGHTS", str(tmp_path / "blunt.npz"))
    query = "SELECT a_id, b_id, score FROM er_link('a.parquet', 'b.parquet', matcher := 'm')"
    program = f"import erduck, json; print(json.dumps(erduck.connect().sql({query!r}).fetchall()))"
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [*map(tuple, json.loads(done.stdout))] == expected != result(con, "link")


def with_other_features(monkeypatch):
    monkeypatch.setattr(model_files, "features_version", lambda: "later")
    saved._opened.clear()


@pytest.mark.parametrize("form", FORMS)
def test_other_features_fit_it_again_from_its_sample_and_labels(con, home, monkeypatch, capsys, form):
    load(con, "products")
    con.sql("".join(f"ALTER TABLE {name} DROP day;" for name in "abt"))
    label(con, form)
    fit(con, form, ", labels := 'l'")
    expected, files = result(con, form, ", matcher := 'm'"), sorted((home / "models" / "m").iterdir())
    with_other_features(monkeypatch)
    assert result(con, form, ", matcher := 'm'") == expected
    assert "again from its sample" in capsys.readouterr().err
    assert sorted((home / "models" / "m").iterdir()) == files


def test_the_sample_of_a_large_job_keeps_matches_together(con, monkeypatch):
    monkeypatch.setattr(model_rows, "MOST_SAMPLED", 600)
    load(con, rows=2000)
    fit(con, "link")
    samples = model_files.read_contents("m", model_files.find_facts("m")).samples
    assert 400 < sum(map(len, samples)) < 700
    truth, before = {*rows(con, "FROM truth")}, {row[:2] for row in result(con, "link")}
    with_other_features(monkeypatch)
    assert f1({row[:2] for row in result(con, "link", ", matcher := 'm'")}, truth) > f1(before, truth) - 2


@pytest.mark.parametrize("is_fitted_again", [False, True])
@pytest.mark.parametrize("name", ["firms", "stacked"])
def test_a_model_of_format_1_opens_whole(con, home, monkeypatch, name, is_fitted_again):
    """While its features are today's, so are its scores. If they move, raise FEATURES_VERSION."""
    shutil.copytree(FIXTURE / "fast_models" / name, home / "models" / name)
    con.execute((FIXTURE / "fast_models" / "tables.sql").read_text(encoding="utf-8"))
    query, expected = json.loads((FIXTURE / "fast_models" / "results.json").read_text(encoding="utf-8"))[name]
    if is_fitted_again:
        with_other_features(monkeypatch)
    found = rows(con, query)
    assert [[*row[:-1]] for row in found] == [row[:-1] for row in expected]
    if model_files.find_facts(name).features == model_files.features_version():
        assert [row[-1] for row in found] == pytest.approx([row[-1] for row in expected], abs=1e-4)


def looked_up(con):
    return {*rows(con, "SELECT a_id, b_id::INT FROM er_lookup('a', 'i')")}


def test_an_index_looks_up_as_its_model_links_and_outlives_it(con, home, capsys):
    load(con, "companies", 600)
    fit(con, "link", ", agree := ['tenant']")
    con.sql("WITH half AS (FROM b WHERE id % 2 = 0) FROM er_index('i', 'half', matcher := 'm')").fetchall()
    con.sql("CALL er_model_drop('m'); CALL er_index_add('i', 'b')")
    truth, links = {*rows(con, "FROM truth")}, {row[:2] for row in result(con, "link", ", agree := ['tenant']")}
    assert f1(looked_up(con), truth) > f1(links, truth) - 3
    with pytest.raises(duckdb.InvalidInputException, match="reads the column"):
        rows(con, "WITH q AS (SELECT * EXCLUDE code FROM a) FROM er_lookup('q', 'i')")
    next((home / "indexes" / "i").glob("model-*")).write_bytes(b"noise")
    rebuilt = looked_up(con)
    assert "learns from its own rows" in capsys.readouterr().err
    con.sql("CALL er_index('i', 'b', agree := ['tenant'], overwrite := true)")
    assert f1(rebuilt, looked_up(con)) > 95


def test_an_index_takes_either_table_of_the_model(con):
    load(con, "companies")
    fit(con, "link")
    con.sql("CALL er_index('i', 'a', matcher := 'm')")
    assert f1({*rows(con, "SELECT b_id::INT, a_id FROM er_lookup('b', 'i')")}, {*rows(con, "FROM truth")}) > 90


def test_an_index_keeps_the_entities_of_its_model(con):
    load(con)
    fit(con, "dedupe", ", identify := ['code']")
    con.sql("CALL er_index('i', 't', matcher := 'm', entities := true)")
    expected = [row[:2] for row in result(con, "dedupe", ", matcher := 'm'")]
    assert rows(con, "SELECT id::INT, entity_id FROM er_index_entities('i')") == expected
    copy = "WITH q AS (SELECT * REPLACE (9000 AS id) FROM t WHERE id = 6)"
    assert rows(con, f"{copy} SELECT count(*) FROM er_lookup('q', 'i')") == [(1,)]
    assert rows(con, f"{copy} SELECT entity_id FROM er_index_add('i', 'q')") == [expected[6][1:]]
