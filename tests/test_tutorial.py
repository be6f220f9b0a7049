"""The tutorial runs as written, and prints what it says."""

import re
from pathlib import Path

TUTORIAL = Path(__file__).parent.parent / "docs" / "tutorial.md"
SQL_WORDS = {None: "NULL", True: "true", False: "false"}


def test_the_tutorial_runs_and_shows_its_real_output(con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```sql\n(.*?)```(?:\n```text\n(.*?)```)?", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL)
    assert sum(bool(shown) for _, shown in blocks) == 3
    for statements, shown in blocks:
        result = con.sql(statements)
        rows = [] if result is None else result.fetchall()
        if shown:
            header, *lines = ([cell.strip() for cell in line.split("|")] for line in shown.splitlines())
            assert result.columns == header
            assert [[SQL_WORDS[v] if v is None or type(v) is bool else str(v) for v in row] for row in rows] == lines
    assert con.sql("FROM labels ORDER BY a_id").fetchall() == [(1, "B-1", True), (4, "B-4", True), (5, "B-5", False)]
    assert "Ferreira" in (tmp_path / "report.html").read_text(encoding="utf-8")
