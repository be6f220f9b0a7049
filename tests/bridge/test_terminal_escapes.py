"""No name or value of the user's can command the terminal."""

import io
import time

import duckdb
import pytest

import erduck
from erduck.bridge import progress
from erduck.runtime import Run, notify

UNSAFE = "\x1b\x07\x9b\r\u202e\u2066"
NAME = f"a{UNSAFE}[2Jz"
SPELT = r"a\x1b\x07\x9b\r\u202e\u2066[2Jz"


def test_a_note_spells_them_out_and_keeps_other_text(capsys):
    notify(f"{NAME}\nZoë 名前 می\u200cخواهم")
    assert capsys.readouterr().err == f"erduck: {SPELT}\\nZoë 名前 می\u200cخواهم\n"


def test_a_fault_in_python():
    assert str(erduck.ErduckError(NAME)) == SPELT


@pytest.mark.parametrize(
    "call",
    [
        "er_dedupe('t', id := 'key')",
        "er_link('x', 'y', labels := 't')",
        "er_golden('x', 't')",
        "er_golden('x', 't', rule := $1)",
        "er_evaluate('t', 't')",
    ],
)
def test_a_fault_of_a_query(con, call):
    con.execute(f'CREATE TABLE t AS SELECT 1 AS "{NAME}"')
    with pytest.raises(duckdb.Error, match=r"\[2[Jj]z") as caught:
        con.execute(f"FROM {call}", [NAME] * ("$1" in call)).fetchall()
    assert not set(str(caught.value)) & set(UNSAFE)


def test_the_progress_bar(monkeypatch, capsys):
    bar, later = progress.ProgressBar("er_link"), time.monotonic() + 10
    monkeypatch.setattr(progress, "_width", lambda: 200)
    monkeypatch.setattr(progress.time, "monotonic", lambda: later)
    bar.update(Run(stage=NAME))
    assert SPELT in capsys.readouterr().err


def test_the_review_prompt(con, monkeypatch, capsys):
    con.execute(f'CREATE TABLE t AS SELECT id || ? AS id, name || ? AS "{NAME}", city FROM y', [NAME, NAME])
    monkeypatch.setattr("sys.stdin", io.StringIO("q\n"))
    erduck.review(con, "x", "t")
    shown = "".join(capsys.readouterr())
    assert "[2Jz" in shown and not set(shown) & set(UNSAFE)
