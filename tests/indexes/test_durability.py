"""What is stored survives killed writers, a full disk, damage to what is derived, and a new release."""

import os
import random
import resource
import shutil
import stat
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest

from erduck.indexes import files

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

    before = set(index.iterdir())
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(duckdb.Error, match="No space left"):
        con.sql(f"WITH new AS ({ROWS.format(2000, 2010)}) FROM er_index_add('i', 'new')").fetchall()
    count = len(stored_ids(con))
    assert count == 2010 or (count == 2000 and set(index.iterdir()) == before)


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
    """The fixtures lack their derived files, which a later erduck would not read anyway."""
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


@pytest.mark.parametrize("version", [1, 2])
def test_an_index_with_rules_a_sample_and_labels_opens_whole(con, home, version):
    folder = shutil.copytree(FIXTURE.with_name(f"format_{version}") / "indexes" / "firms", home / "indexes" / "firms")
    entities = [entity for (entity,) in con.sql("SELECT entity_id FROM er_index_entities('firms')").fetchall()]
    assert entities == [1, 1, 2, 3, 4, 4, 5, 5, 6, 6]
    facts = files.read_facts("firms")
    assert [len(files.read_rows("firms", facts, file)) for file in (facts.queries, facts.labels)] == [4, 3]
    assert {file.name for file in folder.iterdir()} == {*facts.checksums, "manifest.json"}
    query = """WITH q AS (SELECT 'Lumen Bakery' AS company, 'York' AS town, 'uk' AS land, 'gb 333' AS vat, ? AS opened)
               SELECT b_id FROM er_lookup('q', 'firms', k := 5)"""
    assert [con.execute(query, [day]).fetchall() for day in ("2005-03-04", "2005-06-03")] == [[("4",)], []]


def overwrite(file, data):
    with file.open("r+b") as stream:
        stream.seek(file.stat().st_size // 2)
        stream.write(data)


@pytest.mark.parametrize("stem", ["derived", "model", "layout"])
def test_noise_in_a_derived_file_is_noticed_and_mended(con, index, capsys, stem):
    found = con.sql("FROM er_lookup('t', 'i')").fetchall()
    con.sql("FROM er_lookup('t', 'i')").fetchall()
    overwrite(next(index.glob(f"{stem}-*")), random.Random(0).randbytes(4096))
    assert con.sql("FROM er_lookup('t', 'i')").fetchall() == found
    assert "is damaged" in capsys.readouterr().err


@pytest.mark.parametrize("stem", ["rows", "states", "queries", "labels"])
def test_zeros_in_a_lasting_file_are_reported(con, home, stem):
    con.sql(f"""CREATE TABLE t AS {ROWS.format(0, 2000)};
                CREATE TABLE l AS SELECT id AS a_id, id AS b_id, true AS is_match FROM t LIMIT 300;
                CALL er_index('i', 't', entities := true, queries := 't', labels := 'l')""")
    assert len(stored_ids(con)) == 2000
    overwrite(next((home / "indexes" / "i").glob(f"{stem}-*")), bytes(64))
    with pytest.raises(duckdb.Error, match=rf"is damaged: {stem}-\w+.arrow has changed"):
        stored_ids(con)


def test_running_out_of_files_is_not_damage(con, index):
    names, limits, errors = set(index.iterdir()), resource.getrlimit(resource.RLIMIT_NOFILE), []
    for spare in range(4):
        con.sql("CALL er_index_drop('other')")  # which unmaps the files
        held = [os.open(os.devnull, os.O_RDONLY) for _ in range(50)]  # to fill every gap among the low numbers
        resource.setrlimit(resource.RLIMIT_NOFILE, (held[-1] + 1 + spare, limits[1]))
        try:
            stored_ids(con)
        except duckdb.Error as error:
            errors.append(str(error))
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
            [*map(os.close, held)]
    assert errors and all("too many files open" in error for error in errors)
    assert set(index.iterdir()) == names


def test_a_file_that_cannot_be_deleted_fails_no_change(con, index, monkeypatch, capsys):
    """As on Windows, while any process has it mapped."""
    unlink = Path.unlink

    def in_use(path, missing_ok=False):
        if path.suffix in (".raw", ".arrow"):
            raise PermissionError(13, "The file is in use")
        unlink(path, missing_ok)

    remove = "WITH gone AS (SELECT ? AS id) SELECT id FROM er_index_remove('i', 'gone')"
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", in_use)
        assert con.execute(remove, [7]).fetchall() == [("7",)]
    assert "still in use" in capsys.readouterr().err
    con.execute(remove, [8]).fetchall()
    assert len([*index.glob("rows-*")]) == 1 and len(stored_ids(con)) == 1998


@pytest.mark.parametrize("package", ["anyascii", "nicknames"])
def test_an_upgrade_that_changes_how_words_are_read_fits_the_index_again(con, index, monkeypatch, capsys, package):
    version = files.version
    monkeypatch.setattr(files, "version", lambda name: "99" if name == package else version(name))
    monkeypatch.setattr(files, "_derivation", files._derivation.__wrapped__)
    assert len(stored_ids(con)) == 2000
    assert "for this version of erduck" in capsys.readouterr().err
