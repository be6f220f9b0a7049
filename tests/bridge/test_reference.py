"""The reference page, the comments and the examples all follow from the declarations."""

import runpy
from pathlib import Path

import pytest

from erduck.bridge.declarations import declared

DOCS = Path(__file__).parents[2] / "docs"


def test_the_page_is_current():
    written = runpy.run_path(str(DOCS / "write_reference.py"))["page"]()
    assert (DOCS / "sql.md").read_text(encoding="utf-8") == written, "run python docs/write_reference.py"


def test_every_function_has_its_comment(con):
    listed = con.execute(
        "SELECT function_name, comment FROM duckdb_functions() WHERE starts_with(function_name, 'er_')"
    )
    assert dict(listed.fetchall()) == {name: function.about for name, function in declared().items()}


@pytest.mark.parametrize("family", sorted({function.family for function in declared().values()}))
def test_every_example_gives_rows(con, family, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ERDUCK_HOME", str(tmp_path))
    con.execute((DOCS / "tables.sql").read_text(encoding="utf-8"))
    for function in declared().values():
        if function.family == family:
            assert function.name in function.example
            assert con.execute(function.example).fetchall(), function.name
