import numpy as np
import pyarrow as pa
import pytest

from erduck.generators import link_task
from erduck.runtime import Run, running


@pytest.fixture(scope="session")
def tiny():
    """A real pretrained encoder of two layers, which also serves as a quick stand-in for SBERT."""
    return "cross-encoder/ms-marco-TinyBERT-L2-v2"


@pytest.fixture(autouse=True)
def _one_thread():
    with running(Run(threads=1)):
        yield


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty folder for erduck, with room beside it to see whether anything escapes."""
    monkeypatch.setenv("ERDUCK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def generate(con):
    """Makes the tables {name}_a, {name}_b and {name}_truth."""
    con.execute("SET threads = 1")

    def generate(name, domain="organisations", rows=100, seed=100, overlap=0.6):
        a, b, matches = link_task(domain, rows, seed, overlap)
        truth = pa.table({"a_id": matches.a, "b_id": matches.b})
        a, b = (table.add_column(0, "id", pa.array(np.arange(rows))) for table in (a, b))
        for suffix, table in (("a", a), ("b", b), ("truth", truth)):
            con.from_arrow(table).to_table(f"{name}_{suffix}")

    return generate
