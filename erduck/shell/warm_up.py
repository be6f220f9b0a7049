"""Runs a small job of every kind, so that each kernel is compiled and cached."""

import os
import tempfile

import erduck

_ROWS = 60_000  # so that there are enough candidates to be screened
_SCRIPT = f"""
SET enable_progress_bar = false;
CREATE TABLE t AS SELECT range AS id, md5((range // 3)::TEXT)[:6] || ' ' || md5((range % 997)::TEXT)[:5] AS name,
                         DATE '1950-01-01' + (range // 3)::INTEGER AS born FROM range({_ROWS});
CREATE VIEW few AS FROM t LIMIT 300;
CREATE TABLE pairs AS FROM er_knn_join('few');
CREATE VIEW chain AS SELECT range AS a_id, range + 1 AS b_id, 0.9 AS score FROM range(5);
FROM er_entities('few', 'chain');
FROM er_dedupe('t', k := 20);
FROM er_link('few', 'few', relation := 'one_to_one', agree := ['born'], identify := ['name']);
FROM er_dedupe('few', near := {{'born': 3}});
FROM er_score('few', pairs := 'pairs', matcher := 'zeroer');
CALL er_index('warm_up', 'few', entities := true);
FROM er_lookup('few', 'warm_up');
"""


def compile_kernels() -> None:
    with tempfile.TemporaryDirectory() as folder, erduck.connect() as con:
        os.environ["ERDUCK_HOME"] = folder
        for statement in _SCRIPT.strip().split(";\n"):
            con.execute(statement).fetchall()
