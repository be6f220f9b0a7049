"""Every SQL function on a warm connection, in seconds"""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import erduck
from benchmarks.speed.measure import Bench, Row, literal, run, shell

_MODEL = "'cross-encoder/ms-marco-TinyBERT-L2-v2'"  # so small that erduck's own share of the time shows

# In an order in which each finds what the earlier ones made. A call's result is the table r_<function>.
_CALLS = {
    "er_link": "'a', 'b'",
    "er_dedupe": "'t'",
    "er_resolve": "['a', 'b']",
    "er_knn_join": "'a', 'b'",
    "er_score": "'a', 'b', 'r_er_knn_join'",
    "er_cluster": "'r_er_score'",
    "er_entities": "'t', 't_scores'",
    "er_evaluate": "'r_er_link', 'matches'",
    "er_columns": "'a', 'b'",
    "er_explain": "'a', 'b', 'matches'",
    "er_review": "'a', 'b'",
    "er_estimate": "'a', 'b'",
    "er_golden": "'t', 'r_er_dedupe'",
    "er_report": "'a', 'b', {report}, overwrite := true",
    "er_fit": "'timed_fast', 'a', 'b', overwrite := true",
    "er_index": "'timed', 't', entities := true",
    "er_lookup": "'b', 'timed'",
    "er_index_remove": "'timed', 'some_rows'",
    "er_index_add": "'timed', 'some_rows'",
    "er_index_entities": "'timed'",
    "er_indexes": "",
    "er_index_drop": "'timed'",
    "er_similarity": f"'a', 'b', 'some_matches', model := {_MODEL}",
    "er_select": f"'a', 'b', model := {_MODEL}",
    "er_library_add": "'timed', 'a', 'b', 'matches'",
    "er_library": "",
    "er_train": f"'timed', train_on := 'timed', base_model := {_MODEL}, epochs := 1, max_pairs := 500",
    "er_models": "",
    "er_model_drop": "'timed'",
    "er_library_drop": "'timed'",
}


def table(bench: Bench) -> Iterator[Row]:
    query = "SELECT function_name FROM duckdb_functions() WHERE starts_with(function_name, 'er_')"
    if untimed := {name for (name,) in erduck.connect().sql(query).fetchall()} - _CALLS.keys():
        raise SystemExit(f"Add a call for {', '.join(untimed)} to {__file__}.")
    sizes = [100, 1000, bench.rows // 25]  # the first pays for imports and for embedding the library
    rounds = [(_setup(bench.people(rows), rows), _statements(bench)) for rows in sizes]
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, ERDUCK_HOME=home):
        walls = {"Python": _in_python(rounds), "shell": _in_shell(rounds, bench.work / "functions.sql")}
    for place, name in enumerate(_CALLS):
        yield {"function": f"`{name}`"} | {
            f"{client}, {rows:,} rows": f"{walls[client][number * len(_CALLS) + place]:.2f}"
            for number, rows in list(enumerate(sizes))[1:]
            for client in walls
        }


def _setup(people: Path, rows: int) -> str:
    tables = {name: f"FROM {literal(people / f'{name}.parquet')}" for name in ("a", "b", "matches")} | {
        "some_matches": f"FROM matches LIMIT {rows // 10}",
        "some_rows": f"FROM a LIMIT {rows // 10}",
        "t": f"FROM a UNION ALL SELECT * REPLACE (id + {rows} AS id) FROM b",
        "t_scores": f"SELECT a_id, b_id + {rows} AS b_id, 0.9 AS score FROM matches",
    }
    return "\n".join(f"CREATE OR REPLACE TABLE {name} AS {query};" for name, query in tables.items())


def _statements(bench: Bench) -> list[str]:
    report = literal(bench.work / "report.html")
    return [
        f"CREATE OR REPLACE TABLE r_{name} AS FROM {name}({arguments.format(report=report)});"
        for name, arguments in _CALLS.items()
    ]


def _in_python(rounds: list[tuple[str, list[str]]]) -> list[float]:
    con, walls = erduck.connect(), []
    con.execute("SET enable_progress_bar = false")
    for setup, statements in rounds:
        con.execute(setup)
        for statement in statements:
            started = time.perf_counter()
            con.execute(statement)
            walls.append(time.perf_counter() - started)
    return walls


def _in_shell(rounds: list[tuple[str, list[str]]], script: Path) -> list[float]:
    lines = [line for setup, statements in rounds for line in (".timer off", setup, ".timer on", *statements)]
    script.write_text("\n".join([*lines, ""]))
    output = run(shell("-bail", "-f", script)).output
    return [float(wall) for wall in re.findall(r"Run Time \(s\): real ([\d.]+)", output)]
