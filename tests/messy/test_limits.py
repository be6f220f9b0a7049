"""Inputs far larger than usual work, and inputs past a limit are refused, under a cap on memory and time."""

import json
import os
import subprocess
import sys

import duckdb
import pytest
from samples import create, links, people, rewrite

from erduck.options import MOST_COLUMNS
from erduck.profiles.columns import MOST_VALUE_BYTES
from erduck.profiles.nested import MOST_DEPTH

# The cap would count the gigabyte that Arrow's own allocator reserves, and large blocks that glibc keeps once freed.
ALLOCATORS = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_MMAP_THRESHOLD_": "131072"}
CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1280 << 20, 1280 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
import duckdb, erduck
con = erduck.connect()
con.execute("SET threads = 2; SET enable_progress_bar = false")
for statements in json.load(sys.stdin):
    try:
        print(json.dumps(con.execute(statements).fetchall()))
    except duckdb.Error as error:
        print(json.dumps(str(error)))
"""


def under_caps(*queries):
    command, environment = [sys.executable, "-c", CAPPED], os.environ | ALLOCATORS
    done = subprocess.run(command, input=json.dumps(queries), capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def dedupe(columns, rows=2, options=""):
    return f"""
        CREATE OR REPLACE TABLE t AS SELECT range AS id, {columns} FROM range({rows});
        SELECT count(DISTINCT entity_id) FROM er_dedupe('t'{options})
    """


def many_columns(count):
    return ", ".join(f"'w' || hash(range // 2 * {count} + {number}) % 5000 AS c{number}" for number in range(count))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")
def test_past_a_limit_the_error_names_it():
    length, depth, columns, k = under_caps(
        dedupe(f"repeat('x', {MOST_VALUE_BYTES + 1}) AS body"),
        dedupe("repeat('[', 100000) || repeat(']', 100000) AS doc"),
        dedupe(", ".join(f"range AS c{number}" for number in range(MOST_COLUMNS + 1))),
        dedupe("'x' AS name", options=", k := 1000000000"),
    )
    assert "'body'" in length and f"{MOST_VALUE_BYTES:,}" in length
    assert "'doc'" in depth and f"{MOST_DEPTH} levels" in depth
    assert f"{MOST_COLUMNS:,}" in columns
    assert "k " in k and "10,000" in k.replace("10000", "10,000")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")
def test_ten_times_the_usual_size_is_resolved():
    words = "array_to_string(list_transform(range(60000), lambda n: hash(range // 2 * 60000 + n)::VARCHAR), ' ')"
    assert under_caps(
        dedupe(f"{words} || range % 2 AS body", rows=6),
        dedupe("repeat(md5((range // 2)::VARCHAR), 32000) || range % 2 AS one_long_word", rows=6),
        dedupe(f"{many_columns(1000)}, range % 2 AS copy", rows=40),
    ) == [[[3]], [[3]], [[20]]]


@pytest.mark.parametrize("depth", [MOST_DEPTH, MOST_DEPTH + 1])
def test_nesting_is_read_up_to_its_limit(con, depth):
    for name in "ab":
        create(con, name, people(5))
    rewrite(con, "b", f"""id, repeat('{{"x":', {depth}) || to_json(email) || repeat('}}', {depth}) AS doc""")
    if depth <= MOST_DEPTH:
        assert links(con) == {(number, number) for number in range(5)}
    else:
        with pytest.raises(duckdb.InvalidInputException, match="nested more than"):
            links(con)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("digits", [20, 39, 400])
def test_very_large_numbers_are_read_without_a_warning(con, digits):
    con.sql(f"CREATE TABLE t AS SELECT range AS id, md5(id::TEXT) AS name, repeat('9', {digits}) || id FROM range(50)")
    assert con.sql("SELECT count(*) FROM er_link('t', 't') WHERE a_id = b_id").fetchall() == [(50,)]
