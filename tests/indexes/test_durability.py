"""What is stored survives killed writers, a full disk, damage to what is derived, and a new release."""

import os
import random
import shutil
import stat
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest

FIXTURE = Path(__file__).parents[1] / "data" / "format_1"
ROWS = "SELECT range AS id, md5(range::TEXT)[:9] || ' ' || md5(range::TEXT)[10:18] AS name FROM range({}, {})"
WRITER = f"""
import erduck, sys
con, start = erduck.connect(), int(sys.argv[1])
con.sql("SET enable_progress_bar = false")
for batch in range(start, start + 100_000, 10):
    con.sql("WITH new AS ({ROWS}) FROM er_index_add('i', 'new')".format(batch, batch + 10)).fetchall()
    print(batch, flush=True)
"""


@pytest.fixture
def index(con, home):
    con.sql(f"CREATE TABLE t AS {ROWS.format(0, 2000)}; CALL er_index('i', 't', entities := true)")
    return home / "indexes" / "i"


def stored_ids(con):
    return {id_ for (id_,) in con.sql("SELECT id::INT FROM er_index_entities('i')").fetchall()}


def test_writers_killed_at_random_moments_lose_and_tear_nothing(con, index):
    rng, acknowledged = random.Random(0), set(range(2000))
    for turn in range(4):
        command = [sys.executable, "-c", WRITER]
        writers = [subprocess.Popen([*command, str(10**5 * (2 * turn + n))], stdout=subprocess.PIPE) for n in (1, 2)]
        lines = [writers[0].stdout.readline()]
        until, seen = time.monotonic() + rng.uniform(0.1, 0.8), set()
        while time.monotonic() < until:
            earlier, seen = seen, stored_ids(con)
            assert earlier <= seen and len(seen) == 10 * len({id_ // 10 for id_ in seen})
            found = con.sql(f"WITH q AS ({ROWS.format(7, 8)}) SELECT b_id FROM er_lookup('q', 'i')").fetchall()
            assert found == [("7",)]
        for writer in writers:
            writer.kill()
            lines += writer.communicate()[0].split()
        acknowledged |= {int(line) + step for line in lines for step in range(10)}
        seen = stored_ids(con)
        assert acknowledged <= seen and len(seen) == 10 * len({id_ // 10 for id_ in seen})


@pytest.mark.parametrize("failing", range(7))
def test_a_full_disk_leaves_the_index_before_or_after_the_change(con, index, monkeypatch, failing):
    calls, fsync = iter(range(100)), os.fsync

    def full_disk(descriptor):
        if next(calls) == failing:
            raise OSError(28, "No space left on device")
        fsync(descriptor)

    files = set(index.iterdir())
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(duckdb.Error, match="No space left"):
        con.sql(f"WITH new AS ({ROWS.format(2000, 2010)}) FROM er_index_add('i', 'new')").fetchall()
    count = len(stored_ids(con))
    assert count == 2010 or (count == 2000 and set(index.iterdir()) == files)


def test_the_files_are_the_owners_alone(con, index):
    con.sql("FROM er_lookup('t', 'i')").fetchall()
    assert {stat.S_IMODE(path.stat().st_mode) for path in [index, *index.iterdir()]} == {0o700, 0o600}


def test_derived_files_are_made_again_and_lost_rows_are_reported(con, index):
    entities = con.sql("FROM er_index_entities('i')").fetchall()
    for damaged in ("derived", "rows"):
        con.sql("CALL er_index_drop('other')")  # which unmaps the files
        (file,) = index.glob(f"{damaged}-*")
        file.write_bytes(file.read_bytes()[:1000])
        if damaged == "derived":
            assert con.sql("FROM er_index_entities('i')").fetchall() == entities
    with pytest.raises(duckdb.Error, match=r"is damaged.*er_index_drop"):
        stored_ids(con)


def test_an_index_of_format_1_opens_whole(con, home):
    """The fixture lacks its derived files, which a later erduck would not read anyway."""
    shutil.copytree(FIXTURE / "indexes", home / "indexes")
    assert con.sql("SELECT id::INT, entity_id FROM er_index_entities('clients')").fetchall() == [
        (1, 1),
        (2, 2),
        (3, 1),
        (4, 3),
        (5, 2),
        (6, 4),
        (7, 4),
    ]
    query = """WITH q AS (SELECT 'Priya Raman' AS who, 'Cardiff' AS place, NULL::DATE AS born)
               SELECT b.email FROM er_lookup('q', 'clients')"""
    assert con.sql(query).fetchall() == [("priya.raman@example.net",)]
