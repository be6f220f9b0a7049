"""The tutorial and the recipes run as written, and print what they say."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parent.parent / "docs"
SQL_WORDS = {None: "NULL", True: "true", False: "false"}
RECIPES = dict(
    re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", (DOCS / "recipes.md").read_text(encoding="utf-8"), re.S | re.M)
)


def outputs_checked(con, text):
    blocks = re.findall(r"```sql\n(.*?)```(?:\n```text\n(.*?)```)?", text, re.DOTALL)
    for statements, shown in blocks:
        result = con.sql(statements)
        rows = [] if result is None else result.fetchall()
        if shown:
            header, *lines = ([cell.strip() for cell in line.split("|")] for line in shown.splitlines())
            assert result.columns == header
            assert [[SQL_WORDS[v] if v is None or type(v) is bool else str(v) for v in row] for row in rows] == lines
    return sum(bool(shown) for _, shown in blocks)


def test_the_tutorial_runs_and_shows_its_real_output(con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert outputs_checked(con, (DOCS / "tutorial.md").read_text(encoding="utf-8")) == 3
    assert con.sql("FROM labels ORDER BY a_id").fetchall() == [(1, "B-1", True), (4, "B-4", True), (5, "B-5", False)]
    assert "Ferreira" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("recipe", RECIPES)
def test_each_recipe_shows_its_real_output(con, recipe):
    assert outputs_checked(con, RECIPES[recipe]) == 1
