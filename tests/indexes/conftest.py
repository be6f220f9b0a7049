import pyarrow as pa
import pytest

from erduck.generators import dedupe_task, link_task


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("ERDUCK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def store(con, name, rows):
    con.from_arrow(rows.add_column(0, "id", pa.array(range(len(rows))))).to_table(name)


@pytest.fixture
def linked(con):
    """Makes the tables q and s, whose columns differ, and their truth."""

    def linked(domain="people", rows=400, seed=3):
        queries, stored, matches = link_task(domain, rows, seed)
        store(con, "q", queries)
        store(con, "s", stored)
        con.from_arrow(pa.table({"a_id": matches.a, "b_id": matches.b})).to_table("truth")

    return linked


@pytest.fixture
def people(con):
    """The table t of 3,000 rows with duplicates, and its clusters."""
    rows, clusters = dedupe_task("people", 3000, seed=4)
    store(con, "t", rows)
    store(con, "clusters", pa.table({"cluster": clusters}))
    return con
