"""Spilling obeys DuckDB's settings for temporary files, and leaves nothing behind."""

import gc
import os
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from erduck.bridge.faults import describe
from erduck.bridge.inbox import Inbox
from erduck.errors import ErduckError
from erduck.runtime import Memory, Run, running
from erduck.spilling import memory_of, spilling

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="arrays spill only on Linux")

MB = 1 << 20
JOB = "SELECT id, entity_id FROM er_dedupe('t')"


@pytest.fixture
def spills(con, tmp_path, monkeypatch):
    """Makes a small job spill, and gives a list that gets the files which it holds near its end."""
    monkeypatch.setattr("erduck.spilling._GROWTH", 1e9)
    monkeypatch.setattr("erduck.spilling._ARRAYS_SHARE", 0)
    monkeypatch.setattr("erduck.spilling._LARGE", 4096)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    con.sql("CREATE TABLE t AS SELECT range AS id, md5((range // 2)::TEXT) AS name FROM range(2000)")
    held = []
    monkeypatch.setattr("erduck.pipeline.jobs.warn_if_doubtful", lambda *_: held.extend(files_in(tmp_path)))
    return held


@pytest.fixture(params=["arrays", "rows"])
def _each_part(request, monkeypatch):
    if request.param == "rows":
        monkeypatch.setattr("erduck.bridge.inbox._HELD_SHARE", 0)


def files_in(folder):
    """Those that this process has mapped or open."""
    paths = [line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()]
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            paths.append(str(descriptor.readlink()))
    return [Path(path) for path in paths if path.startswith(f"{folder}/")]


@contextmanager
def room_for_open_files(count):
    import resource

    gc.collect()
    before, free = resource.getrlimit(resource.RLIMIT_NOFILE), [os.dup(0) for _ in range(count + 1)]
    for descriptor in free:
        os.close(descriptor)
    resource.setrlimit(resource.RLIMIT_NOFILE, (free[-1], before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def entities(con):
    return len({entity for _, entity in con.sql(JOB).fetchall()})


@pytest.mark.parametrize(
    ("settings", "folder"),
    [
        ("SET temp_directory = '~/spill'", "home/spill"),
        ("SET GLOBAL home_directory = '{}/other'; SET temp_directory = '~/spill'", "other/spill"),
        ("SET temp_directory = 'file://{}/spill'", "spill"),
        ("SET temp_directory = 'a~/spill'", "a~/spill"),
    ],
)
def test_temp_directory_is_read_as_duckdb_reads_it(con, spills, tmp_path, settings, folder):
    (tmp_path / folder).parent.mkdir(exist_ok=True)
    con.sql(settings.format(tmp_path) + "; SET threads = 1; SET memory_limit = '10MB'")
    con.sql("CREATE TABLE filler AS SELECT range FROM range(2_000_000); SET memory_limit = '1GB'")
    assert {path.parent for path in tmp_path.rglob("duckdb_temp*")} == {tmp_path / folder}
    assert entities(con) == 1000
    assert {path.parent for path in spills if "erduck" in path.name} == {tmp_path / folder}


@pytest.mark.usefixtures("_each_part")
def test_an_empty_temp_directory_means_no_spilling(con, spills, tmp_path):
    con.sql("SET temp_directory = ''; SET temp_file_encryption = true")
    assert (entities(con), spills, [*tmp_path.iterdir()]) == (1000, [], [])


@pytest.mark.usefixtures("_each_part")
@pytest.mark.parametrize(
    ("setting", "fault"),
    [
        ("max_temp_directory_size = '50KiB'", "more than max_temp_directory_size"),
        ("max_temp_directory_size = '0B'", "more than max_temp_directory_size"),
        ("temp_file_encryption = true", "temp_file_encryption is set"),
    ],
)
def test_a_setting_that_forbids_the_files_is_named(con, spills, tmp_path, setting, fault):
    con.sql(f"SET {setting}")
    with pytest.raises(duckdb.Error, match=f"^Invalid Input Error: The job does not fit.*{fault}.*$"):
        entities(con)
    assert files_in(tmp_path) == []
    con.sql("SET temp_file_encryption = false; SET max_temp_directory_size = '100MB'")
    assert entities(con) == 1000 and spills


def test_a_job_that_needs_no_file_runs_under_encryption(con, spills, monkeypatch):
    monkeypatch.setattr("erduck.spilling._ARRAYS_SHARE", 0.3)
    con.sql("SET temp_file_encryption = true")
    assert (entities(con), spills) == (1000, [])


def test_the_size_limit_counts_what_all_jobs_hold_at_once(tmp_path):
    def array(limit):
        with running(Run(memory=memory_of(limit, str(tmp_path), "", "5.0 MiB", False))), spilling(MB):
            return np.ones(2 * MB, np.uint8)

    assert [array("1.0 MiB").sum() for _ in range(5)] == [2 * MB] * 5
    held = [array("1.0 MiB"), array("2.0 MiB")]
    with pytest.raises(ErduckError, match="max_temp_directory_size"):
        array("3.0 MiB")
    held.pop()
    assert array("3.0 MiB").sum() == 2 * MB


@pytest.mark.usefixtures("_each_part")
def test_no_file_outlives_its_job(con, spills, tmp_path, monkeypatch, request):
    def fail(*_):
        raise ErduckError("a late fault")

    request.addfinalizer(gc.enable)
    gc.disable()
    assert (entities(con), files_in(tmp_path)) == (1000, [])
    assert len(spills) > 3
    monkeypatch.setattr("erduck.pipeline.jobs.warn_if_doubtful", fail)
    with pytest.raises(duckdb.Error, match="a late fault"):
        entities(con)
    assert files_in(tmp_path) == []


def test_the_widest_table_spills_with_two_open_files(tmp_path):
    values = pa.array([None if row % 7 == 0 else "é" * (row % 5) + str(row) for row in range(2400)])
    with running(Run(memory=Memory(100 * MB, str(tmp_path)))):
        with spilling(100 * MB):  # compiles the allocator, which reads files
            inbox = Inbox(2000)
        with room_for_open_files(2):
            for start in range(0, 400, 80):
                inbox.receive([values.slice(column + start, 80) for column in range(2000)])
        assert len(files_in(tmp_path)) == 1
        with room_for_open_files(1), spilling(inbox.received_bytes):
            columns = [inbox.pop(column) for column in range(2000)]
    assert all(found.equals(values.slice(column, 400)) for column, found in enumerate(columns))
    assert files_in(tmp_path) == []


def test_running_out_of_open_files_is_named(tmp_path):
    def rows():
        inbox.receive([pa.array(["x" * MB])])
        inbox.pop(0)

    with running(Run(memory=Memory(MB, str(tmp_path)))), spilling(MB):
        inbox = Inbox(1)
    for work in (rows, lambda: np.ones(MB), (tmp_path / "file").touch):
        with (
            pytest.raises((ErduckError, OSError)) as raised,
            running(Run(memory=Memory(MB, str(tmp_path)))),
            room_for_open_files(0),
            spilling(MB),
        ):
            work()
        assert "too many files open" in describe(raised.value) and "ulimit -n" in describe(raised.value)
