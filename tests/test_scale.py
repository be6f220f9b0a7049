"""A job gives the same result in memory, spilled and on Ray."""

import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import duckdb
import numpy as np
import pytest

from erduck import execution
from erduck.errors import Cancelled, ErduckError
from erduck.runtime import Memory, Run, running
from erduck.spilling import spilling

ROWS = """SELECT hash(range) AS id,
                 md5((range // 2)::TEXT)[:7] || ' ' || md5((range // 2 % 997)::TEXT)[:6 - range % 2] AS name,
                 DATE '1950-01-01' + (range // 2 % 20000)::INTEGER AS born FROM range({})"""
TABLES = "CREATE TABLE t AS {}; CREATE VIEW a AS FROM t WHERE id % 2 = 0; CREATE VIEW b AS FROM t WHERE id % 2 = 1"
JOBS = [
    "SELECT a_id, b_id, score FROM er_link('a', 'b'{})",
    "SELECT id, entity_id, score FROM er_dedupe('t'{})",
]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="arrays spill only on Linux")


def mapped_from(folder):
    return [line for line in Path("/proc/self/maps").read_text().splitlines() if str(folder) in line]


@on_linux
def test_large_arrays_go_to_files_that_vanish_with_them(tmp_path):
    with running(Run(memory=Memory(10 << 20, str(tmp_path)))), spilling(10 << 20):
        small, held, large = np.zeros(100), np.ones(1 << 18), np.zeros(1 << 20)
        large.resize(1 << 21, refcheck=False)
        large[::2] = 3
    assert (len(mapped_from(tmp_path)), [*tmp_path.iterdir()]) == (1, [])
    assert (small.sum(), held.sum(), large.sum()) == (0, 1 << 18, 3 << 20)
    del large
    assert mapped_from(tmp_path) == []


@on_linux
@pytest.mark.parametrize("job", JOBS)
def test_a_spilled_job_gives_the_same_result(con, tmp_path, monkeypatch, job):
    con.sql(TABLES.format(ROWS.format(200_000)))
    expected, mapped = con.sql(job.format("")).fetchall(), []
    monkeypatch.setattr("erduck.pipeline.jobs.warn_if_doubtful", lambda *_: mapped.extend(mapped_from(tmp_path)))
    con.sql(f"SET memory_limit = '100MB'; SET temp_directory = '{tmp_path}'")
    assert con.sql(job.format("")).fetchall() == expected
    assert len(mapped) > 3 and len(expected) > 40_000
    assert [path for path in tmp_path.iterdir() if "erduck" in path.name] == []


def test_a_temp_directory_that_cannot_be_used_is_named(con, tmp_path):
    (tmp_path / "file").touch()
    con.sql(
        f"{TABLES.format(ROWS.format(200_000))}; SET memory_limit = '100MB'; SET temp_directory = '{tmp_path}/file/x'"
    )
    with pytest.raises(duckdb.Error, match="cannot spill to temp_directory"):
        con.sql(JOBS[0].format("")).fetchall()


def test_an_unreachable_cluster_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*unused.getsockname())
        query = f"WITH t AS (SELECT 'x' AS v) FROM er_dedupe('t', cluster := '{address}')"
        script = f"import erduck; erduck.connect().sql({query!r}).show()"
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "cannot be reached" in done.stderr


def test_a_cluster_is_refused_without_external_access(con):
    con.sql("SET enable_external_access = false")
    with pytest.raises(duckdb.Error, match="forbids"):
        con.sql("WITH t AS (SELECT 'x' AS v) FROM er_dedupe('t', cluster := '127.0.0.1:1')").show()


@pytest.fixture(scope="module")
def cluster():
    """Two nodes of one CPU each, beside a head with none."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # every address is then the loopback's
        import ray
        from ray.cluster_utils import Cluster

        node = {"node_ip_address": "127.0.0.1", "object_store_memory": 200 << 20}
        nodes = Cluster(initialize_head=True, head_node_args=node | {"num_cpus": 0, "include_dashboard": False})
        nodes.workers = [nodes.add_node(num_cpus=1, **node) for _ in range(2)]
        yield nodes
        ray.shutdown()
        nodes.shutdown()


def on(cluster, work, run=None):
    with running(run or Run()):
        execution.use_cluster(cluster.address)
        return execution.map_batches(work, 8, 1)


def test_the_shares_run_on_both_nodes_and_can_be_cancelled(cluster):
    def process(start, stop):
        threading.Event().wait(0.5)
        return start, stop, os.getpid()

    found = on(cluster, process)
    assert [share[:2] for share in found] == [(start, start + 1) for start in range(8)]
    assert len({share[2] for share in found} - {os.getpid()}) == 2
    threading.Timer(0.5, (run := Run()).cancelled.set).start()
    with pytest.raises(Cancelled):
        on(cluster, lambda *_: [threading.Event().wait(0.1) for _ in range(6000)], run)


def test_a_worker_with_another_erduck_is_named(cluster, monkeypatch):
    monkeypatch.setattr(execution, "_code", lambda: 0)
    with pytest.raises(ErduckError, match="another version of erduck"):
        on(cluster, max)


@pytest.mark.parametrize("job", [JOBS[0], JOBS[1].format(", budget := 8{}")])
def test_a_sharded_job_gives_the_same_result_and_no_worker_gets_it_all(con, cluster, monkeypatch, job):
    con.sql(TABLES.format(ROWS.format(18_000)) + "; UPDATE t SET name = 'Жанна ' || name WHERE id % 7 = 0")
    expected, sizes, put = con.sql(job.format("")).fetchall(), [], execution.put
    monkeypatch.setattr(execution, "put", lambda sent: sizes.append(len(sent)) or put(sent))
    con.sql(job.format(f", cluster := '{cluster.address}'")).fetchall()
    copied = max(sizes)
    sizes.clear()
    monkeypatch.setattr(execution, "_MOST_COPIED", 0)
    monkeypatch.setattr("erduck.filtering.search._SHARD_POSTINGS", 100_000)
    assert con.sql(job.format(f", cluster := '{cluster.address}'")).fetchall() == expected
    assert len(sizes) > 10 and max(sizes) < 0.8 * copied


def test_a_deep_matcher_scores_on_actors(con, cluster, monkeypatch, tmp_path):
    monkeypatch.setenv("ERDUCK_HOME", str(tmp_path))
    con.sql(TABLES.format(ROWS.format(200)))
    con.sql("CALL er_train('m', train_on := 'organisations', epochs := 1, max_pairs := 100)")
    job = JOBS[0].format(", matcher := 'm', calibrate := false, threshold := 0{}")
    expected = con.sql(job.format("")).fetchall()
    monkeypatch.setattr("erduck.matching.deep.scorer._PAIRS_PER_SHARE", 100)
    gathered, results = [], execution.results
    monkeypatch.setattr(
        execution, "results", lambda tasks, *given, **named: results(gathered.extend(tasks) or tasks, *given, **named)
    )
    found = con.sql(job.format(f", cluster := '{cluster.address}'")).fetchall()
    assert len(gathered) > 3 and len(expected) > 50 and np.array(found) == pytest.approx(np.array(expected), abs=1e-5)


def test_results_are_identical_on_ray_even_if_a_node_is_killed(con, cluster, monkeypatch):
    con.sql(TABLES.format(ROWS.format(40_000)))
    expected, option = [con.sql(job.format("")).fetchall() for job in JOBS], f", cluster := '{cluster.address}'"
    assert con.sql(JOBS[0].format(option)).fetchall() == expected[0]

    def kill_a_node_in_mid_step(fraction):
        if fraction > 0.2 and len(cluster.workers) == 2:
            cluster.remove_node(cluster.workers.pop(), allow_graceful=False)

    monkeypatch.setattr(execution, "checkpoint", kill_a_node_in_mid_step)
    assert con.sql(JOBS[1].format(option)).fetchall() == expected[1]
    assert len(cluster.workers) == 1
